// The best projective tree by Eisner's chart in the scores' own type, for one sentence or for one
// in each lane.
//
// Each arc scores what it loses to its word's best arc. Those all have one sign, so a sum of n of
// them is off by less than n roundings of itself. If every choice on the way down wins by more than
// that, the tree is the one that exact arithmetic finds.
#include "tree/cpu/eisner.h"

namespace arcwise::tree {
namespace {

template <class T>
ArcMatrix<MaxPlus<T>> losses_of(Arcs<T> arcs, bool single_root, Scratch& scratch) {
  const Index size = arcs.words + 1, stride = uncrowded<T>(size);
  const ArcMatrix<MaxPlus<T>> losses{arcs.words, stride, single_root,
                                     scratch.take<MaxPlus<T>>(size * stride)};
  fill(losses.into(0), size, MaxPlus<T>{});
  for (Index word = 1; word < size; ++word) {
    Vec<T> top = splat(arcs(word, 0));
    for_word_arcs(arcs, word, [&](Vec<T> scores) { top = max(scores, top); });
    top = max_across(top);
    for_each_vector(arcs.into(word), size, padded<T>(size), -kInfinity<T>,
                    [&](Index head, Vec<T> v) { store(&losses.into(word)[head].score, v - top); });
  }
  return losses;
}

template <class T>
ArcMatrix<MaxPlusLanes<T>> losses_of(const Decoding<T>* group, Index count, bool single_root,
                                     Scratch& scratch) {
  using W = MaxPlusLanes<T>;
  const Index size = group->arcs.words + 1, stride = row_stride<W>(size);
  const ArcMatrix<W> losses{size - 1, stride, single_root, scratch.take<W>(size * stride)};
  const LaneScores<T> scores(count, [&](Index lane) { return group[lane].arcs; });
  fill(losses.into(0), size, W{});
  for (Index word = 1; word < size; ++word) {
    Vec<T>* const row = &losses.into(word)->scores;
    scores.read(word, row);
    Vec<T> top = row[0];
    for (Index head = 1; head < size; ++head) top = max(row[head], top);
    for (Index head = 0; head < size; ++head) row[head] -= top;
  }
  return losses;
}

// Returns whether every choice was clear. score_of(weight) is the sentence's own part of a weight.
template <class T, class W, class ScoreOf>
bool follow_best(const Eisner<W>& chart, Index words, const ScoreOf& score_of, Index* heads) {
  if (!(score_of(chart.total()) > std::numeric_limits<T>::lowest() / 4)) return false;
  const T margin = 1 + static_cast<T>(words + 4) * std::numeric_limits<T>::epsilon();
  bool is_clear = true;
  const auto choose = [&](Index, const auto& make_terms) {
    const Terms<W> terms = make_terms();
    T best = -kInfinity<T>, second = best;
    Index chosen = 0;
    for (Index i = 0; i < terms.count; ++i) {
      const T score = score_of(terms.a[i]) + score_of(terms.b[i]);
      chosen = score > best ? i : chosen;
      second = max(min(score, best), second);
      best = max(score, best);
    }
    is_clear &= second < best * margin;
    return chosen;
  };
  chart.walk(choose, heads);
  return is_clear;
}

}  // namespace

template <Isa, class T>
unsigned best_projective(const Decoding<T>* group, Index count, bool single_root) {
  const Index words = group->arcs.words;
  if (sizeof(T) == 4 && words > kMaxFloatWords) return 0;  // Some choice would likely be close.
  Scratch scratch;
  if (count == 1) {
    const Eisner<MaxPlus<T>> chart(losses_of(group->arcs, single_root, scratch), scratch);
    return follow_best<T>(chart, words, [](MaxPlus<T> w) { return w.score; }, group->heads);
  }
  const Eisner<MaxPlusLanes<T>> chart(losses_of(group, count, single_root, scratch), scratch);
  Index* const heads = scratch.take<Index>(words + 1);
  unsigned found = 0;
  for (Index lane = 0; lane < count; ++lane) {
    const auto own = [lane](const MaxPlusLanes<T>& w) { return w.scores[lane]; };
    const Index length = group[lane].arcs.words;
    if (!follow_best<T>(chart, length, own, heads)) continue;
    copy(heads + 1, length, group[lane].heads + 1);
    found |= 1u << lane;
  }
  return found;
}

ARCWISE_INSTANTIATE(best_projective);

}  // namespace arcwise::tree
