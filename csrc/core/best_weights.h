// Weights whose sum is their maximum, for finding the best structures. For *_simd.cpp only.
#pragma once

#include "core/weights.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

// Score is double, or Total where some scores are huge.
template <class Score>
struct Best {
  Score score{-kInfinity<double>};

  static Best of(double score, double) { return {Score(score)}; }

  bool is_zero() const { return !Total(score).is_finite(); }
  friend bool operator<(Best a, Best b) { return b.score - a.score > 0; }
  friend Best operator+(Best a, Best b) { return a < b ? b : a; }
  friend Best operator*(Best a, Best b) { return {a.score + b.score}; }
  friend Best operator/(Best a, Best b) { return {a.score + -b.score}; }
};

ARCWISE_INLINE Best<double> sum(Ways<Best<double>> ways) {
  Vec<double> top = splat(-kInfinity<double>);
  for_each_offset(ways.count, -kInfinity<double>, [&](Index i, auto live) {
    top = max(live(load(&ways.a[i].score) + load(&ways.b[i].score)), top);
  });
  return {max_across(top)[0]};
}

// How large the scores of one item are.
class ScoreRange {
 public:
  template <class T>
  void add(const T* scores, Index count) {
    int invalid = 0, high = 0, low = 0;
    for (Index i = 0; i < count; ++i) {
      invalid |= !(scores[i] < kInfinity<T>);
      high |= scores[i] > T(kHuge);
      low |= (scores[i] < T(-kHuge)) & (scores[i] > -kInfinity<T>);
    }
    invalid_ |= invalid;
    high_ |= high;
    low_ |= low;
  }

  bool is_valid() const { return !invalid_; }

  // Calls search(W{}), which returns the score of the last rank wanted, in a type that is precise
  // enough. Stand-ins for -inf cost nothing unless one of those ranks needs them.
  template <class Search>
  void run(const Search& search) const {
    if (!high_ && (search(Best<double>{}) > -kHuge / 2 || !low_)) return;
    search(Best<Total>{});
  }

 private:
  static constexpr double kHuge = 0x1p12;
  bool invalid_ = false, high_ = false, low_ = false;
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise
