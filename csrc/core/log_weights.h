// Weights as logarithms: slow, and right at any score range. For *_simd.cpp only.
#pragma once

#include "core/simd_math.h"
#include "core/weights.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

// The weight is exp(scores + rest). Sums of scores are kept apart from the small logarithms that
// addition makes, so that huge scores cancel exactly.
template <bool of_entropy>
struct Logarithm {
  LongTotal scores{-kInfinity<double>};
  double rest = 0;
  double slope = 0;  // The derivative of the logarithm, or the entropy of what was summed.

  static Logarithm of(double score, double direction) { return {LongTotal(score), 0, direction}; }

  bool is_zero() const { return !scores.is_finite(); }
  double log_over(const Logarithm& other) const {
    return (scores - other.scores) + (rest - other.rest);
  }

  friend Logarithm operator*(const Logarithm& a, const Logarithm& b) {
    return {a.scores + b.scores, a.rest + b.rest, a.slope + b.slope};
  }
  friend Logarithm operator/(const Logarithm& a, const Logarithm& b) {
    return {a.scores + -b.scores, a.rest - b.rest, a.slope - b.slope};
  }
  friend Logarithm operator+(const Logarithm& a, const Logarithm& b) {
    if (b.is_zero()) return a;
    const double gap = b.log_over(a);
    return gap > 0 ? b.plus(a, -gap, 1) : a.plus(b, gap, 1);
  }
  friend Logarithm excess(const Logarithm& a, const Logarithm& b) {
    if (b.is_zero()) return a;
    const double gap = b.log_over(a);
    return gap < -0x1p-50 ? a.plus(b, gap, -1) : Logarithm{};
  }

  friend void include(Summary& summary, const Logarithm& factor, Along) {
    summary.log_partition += factor.scores.rounded() + factor.rest;
    summary.slope += factor.slope;
  }

  friend void distribute(Ways<Logarithm> ways, Dual flow, Dual* to_a, Dual* to_b) {
    const Logarithm total = sum(ways);
    for (Index i = 0; i < ways.count; ++i) {
      const Logarithm way = ways[i];
      const double gap = way.log_over(total), slope = way.slope - total.slope;
      if (!(gap > -700)) continue;
      const double part = gap < 0 ? __builtin_exp(gap) : 1;
      const Dual share = flow * Dual{part, part * (of_entropy ? gap - slope : slope)};
      to_a[i] = to_a[i] + share;
      to_b[i] = to_b[i] + share;
    }
  }

 private:
  // this + sign × lesser, where gap = log(lesser / this).
  Logarithm plus(const Logarithm& lesser, double gap, double sign) const {
    if (gap < -50) return *this;
    const double ratio = sign * __builtin_exp(gap);
    const double growth = __builtin_log1p(ratio), part = ratio / (1 + ratio);
    const double mixing = of_entropy ? growth - part * gap : 0;
    return {scores, rest + growth, slope + part * (lesser.slope - slope) + mixing};
  }
};

// Calls attempt(W{}) with a linear type and, if that returns false, with a logarithmic one. The
// linear type is double along nothing, and otherwise Dual.
template <class Linear, class Attempt>
void in_any_range(Along along, const Attempt& attempt) {
  {
    [[maybe_unused]] const FlushSubnormals flush;
    if (attempt(Linear{})) return;
  }
  if constexpr (std::is_same_v<Linear, Dual>) {
    if (along == Along::scores) return static_cast<void>(attempt(Logarithm<true>{}));
  }
  attempt(Logarithm<false>{});
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise
