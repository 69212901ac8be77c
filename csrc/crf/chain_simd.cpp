#include "core/k_best.h"
#include "core/log_weights.h"
#include "core/sampler.h"
#include "crf/chain.h"
#include "crf/kernels.h"

namespace arcwise::crf {
namespace {

template <class T>
ScoreRange range_of(const Batch<T>& batch, Index item) {
  ScoreRange range;
  range.add(batch.transitions, batch.tags * batch.tags);
  range.add(batch.start, batch.tags);
  range.add(batch.end, batch.tags);
  for (Index t = 0; t < batch.lengths[item]; ++t) range.add(batch.emission(item, t), batch.tags);
  return range;
}

// Calls use(chain) unless the item has no distribution.
template <class T, class Use>
Summary with_chain(const Batch<T>& batch, Index item, Along along, const Scores<const T>& direction,
                   const Use& use) {
  Summary summary{Total(kNaN<double>)};
  if (!range_of(batch, item).is_valid()) return summary;
  in_any_range(along, [&]<class W>(W) {
    Scratch scratch;
    const Chain<W, T> chain(batch, item, along, direction, scratch);
    if (!chain.is_sound()) return false;
    summary = chain.summary();
    if (summary.log_partition.is_finite()) use(chain);
    return true;
  });
  return summary;
}

}  // namespace

template <Isa, class T>
Summary infer_item(const Batch<T>& batch, Index item, const Query<T>& query, double weight,
                   double* transition_counts) {
  const Summary summary =
      with_chain(batch, item, query.along, query.direction, [&](const auto& chain) {
        if (query.per_word) chain.backward(query.per_word, transition_counts, weight);
      });
  if (summary.log_partition.is_finite()) return summary;
  if (query.per_word) batch.fill_live(query.per_word, item, kNaN<T>);
  if (transition_counts) fill(transition_counts, batch.tags * batch.tags, kNaN<double>);
  return {summary.log_partition, kNaN<double>};
}

template <Isa, class T>
Outcome sample_item(const Batch<T>& batch, const Draws& draws, Index* tags) {
  const auto draw_all = [&]<class W>(const Chain<W, T>& chain) {
    Scratch scratch;
    Sampler<W> sampler(draws, batch.tags, scratch);
    for (Index draw = 0; draw < draws.count; ++draw) {
      sampler.begin(draw);
      chain.walk(sampler, tags + draw * batch.width);
    }
  };
  return outcome_of(with_chain(batch, draws.item, Along::nothing, {}, draw_all).log_partition);
}

template <Isa, class T>
Outcome rank_item(const Batch<T>& batch, Index item, Index k, Index* tags, T* scores) {
  const ScoreRange range = range_of(batch, item);
  if (!range.is_valid()) return Outcome::invalid_score;
  Outcome outcome;
  range.run([&]<class W>(W) {
    Scratch scratch;
    const Chain<W, T> chain(batch, item, Along::nothing, {}, scratch);
    outcome = chain.total().is_zero() ? Outcome::no_structure : Outcome::ok;
    return k_best<W>(chain, k, tags, batch.width, scores);
  });
  return outcome;
}

ARCWISE_INSTANTIATE(infer_item);
ARCWISE_INSTANTIATE(sample_item);
ARCWISE_INSTANTIATE(rank_item);

}  // namespace arcwise::crf
