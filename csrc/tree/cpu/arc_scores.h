// Reading scores in vectors: along a row, or one sentence in each lane. For *_simd.cpp only.
#pragma once

#include "core/simd.h"
#include "tree/cpu/kernels.h"

namespace arcwise::tree {
inline namespace ARCWISE_ISA {

// So that a maximum shows whether scores are valid.
template <class V>
ARCWISE_INLINE V nan_as_infinity(V scores) {
  return min(scores, splat(kInfinity<Lane<V>>));
}

// As nan_as_infinity(), with -inf in one lane if that is a lane at all.
template <class T>
ARCWISE_INLINE Vec<T> without_lane(Vec<T> scores, Index lane) {
  struct Ceilings {
    T values[2 * kLanes<T> + 1];
  };
  static constexpr Ceilings kCeilings = [] {
    Ceilings ceilings{};
    for (T& value : ceilings.values) value = kInfinity<T>;
    ceilings.values[kLanes<T>] = -kInfinity<T>;
    return ceilings;
  }();
  const std::uint64_t place = min<std::uint64_t>(lane, kLanes<T>);
  return min(scores, load(kCeilings.values + kLanes<T> - place));
}

// Calls body(vector) along a word's arcs from the other words, as without_lane() gives them. The
// other lanes are -inf.
template <class T, class Body>
ARCWISE_INLINE void for_word_arcs(Arcs<T> arcs, Index word, const Body& body) {
  for_each_vector(arcs.into(word) + 1, arcs.words, padded<T>(arcs.words), -kInfinity<T>,
                  [&](Index i, Vec<T> scores) { body(without_lane<T>(scores, word - 1 - i)); });
}

// A short sentence is lengthened with words that can only depend on the word before, with a score
// of 0. That changes no tree of its own words, and no bit of any sum.
template <class T>
class LaneScores {
 public:
  // Takes `count` sentences, from the longest to the shortest. Each must be padded to the first's
  // length, and all have one stride. Spare lanes repeat the last.
  template <class ArcsOf>
  LaneScores(Index count, const ArcsOf& arcs_of)
      : size_(arcs_of(0).words + 1),
        shortest_(arcs_of(count - 1).words + 1),
        stride_(arcs_of(0).stride) {
    for (Index lane = 0; lane < kCount; ++lane) {
      const Arcs<T> arcs = arcs_of(min(lane, count - 1));
      scores_[lane] = arcs.scores;
      words_[lane] = static_cast<IntegerLike<T>>(arcs.words);
    }
  }

  // Writes the score of each head of a word. The word itself scores -inf.
  ARCWISE_INLINE void read(Index word, Vec<T>* row) const {
    const Vec<T> none = splat(-kInfinity<T>);
    const Index size = size_, first = word * stride_;
    const T* rows[kCount];
#pragma GCC unroll 16
    for (int lane = 0; lane < kCount; ++lane) rows[lane] = scores_[lane] + first;
    for_each_column<T>([&](int lane) { return rows[lane]; }, size,
                       [&](Index head, Vec<T> arcs) { row[head] = arcs; });
    row[word] = none;
    const Mask<T> words = words_, is_added = words < static_cast<IntegerLike<T>>(word);
    for (Index head = shortest_; head < size; ++head) {
      row[head] = words < static_cast<IntegerLike<T>>(head) ? none : row[head];
    }
    if (word < shortest_) return;
    for (Index head = 0; head < word; ++head) row[head] = is_added ? none : row[head];
    row[word - 1] = is_added ? Vec<T>{} : row[word - 1];
  }

 private:
  static constexpr int kCount = kLanes<T>;
  const Index size_, shortest_, stride_;
  const T* scores_[kCount];
  Mask<T> words_;
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::tree
