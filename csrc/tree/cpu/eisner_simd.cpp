#include "core/k_best.h"
#include "core/sampler.h"
#include "tree/cpu/eisner.h"
#include "tree/cpu/inference.h"

namespace arcwise::tree {

template <Isa, class T>
void inside_outside(const Inference<T>* group, Index count) {
  infer_group<Eisner>(group, count, [](const Sentence<T>& sentence, Index&) {
    return range_of(sentence.arcs).is_valid() ? Outcome::ok : Outcome::invalid_score;
  });
}

template <Isa, class T>
Outcome sample_projective(const Sentence<T>& sentence, const Draws& draws, Index* heads) {
  if (!range_of(sentence.arcs).is_valid()) return Outcome::invalid_score;
  const auto draw_all = [&]<class W>(const Eisner<W>& chart, const auto&, Index, Scratch&) {
    draw_from<W>(chart, draws, sentence.arcs.words, heads, sentence.arcs.stride);
  };
  return outcome_of(with_chart<Eisner>(sentence, 1, draw_all).log_partition);
}

template <Isa, class T>
Outcome rank_projective(const Sentence<T>& sentence, Index k, Index* heads, T* scores) {
  const ScoreRange<T> range = range_of(sentence.arcs);
  if (!range.is_valid()) return Outcome::invalid_score;
  Outcome outcome;
  range.run([&]<class W>(W) {
    Scratch scratch;
    const ArcWeights<W> weights(sentence, 0, scratch);
    const Eisner<W> chart(weights, scratch);
    outcome = chart.total().is_zero() ? Outcome::no_structure : Outcome::ok;
    return k_best<W>(chart, k, heads, sentence.arcs.stride, scores);
  });
  return outcome;
}

ARCWISE_INSTANTIATE(inside_outside);
ARCWISE_INSTANTIATE(sample_projective);
ARCWISE_INSTANTIATE(rank_projective);

}  // namespace arcwise::tree
