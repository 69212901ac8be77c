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
template <class T>
class ScoreRange {
 public:
  ARCWISE_INLINE void add(Vec<T> scores) {
    valid_ &= scores < kInfinity<T>;
    high_ = max(scores, high_);
    low_ |= (scores < -kHuge) & (scores > -kInfinity<T>);
  }

  // At least one.
  ARCWISE_INLINE void add(const T* scores, Index count) {
    for_each_vector(scores, count, padded<T>(count), T(0), [&](Index, Vec<T> v) { add(v); });
  }

  bool is_valid() const { return all(valid_); }

  // Calls search(W{}), which returns the score of the last rank wanted, in a type that is precise
  // enough. Stand-ins for -inf cost nothing unless one of those ranks needs them.
  template <class Search>
  void run(const Search& search) const {
    if (all(high_ <= kHuge) && (search(Best<double>{}) > -kHuge / 2 || all(~low_))) return;
    search(Best<Total>{});
  }

 private:
  static constexpr T kHuge = 0x1p12;
  Mask<T> valid_ = ~Mask<T>{}, low_{};
  Vec<T> high_{};
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise
