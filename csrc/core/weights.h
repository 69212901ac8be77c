// The number types that inference runs in. For *_simd.cpp only.
//
// Each algorithm is written once, over a weight type W with +, × and ÷. It first runs in a linear
// type (this file), checks that underflow did no harm, and otherwise runs again in a logarithmic
// one (log_weights.h). With max for + it finds the best structures (best_weights.h).
#pragma once

#include "core/query.h"
#include "core/simd.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

// A weight and its derivative.
struct Dual {
  double value = 0, slope = 0;

  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  friend Dual operator/(Dual a, Dual b) {
    const double value = a.value / b.value;
    return {value, (a.slope - value * b.slope) / b.value};
  }
};

template <class W>
inline constexpr bool kIsLinear = std::is_same_v<W, double> || std::is_same_v<W, Dual>;

// A probability, which needs no logarithm.
template <class W>
using Flow = std::conditional_t<std::is_same_v<W, double>, double, Dual>;

// W{} is zero.
template <class W>
ARCWISE_INLINE W one() {
  if constexpr (kIsLinear<W>) {
    return W{1};
  } else {
    return W::of(0, 0);
  }
}

inline double value_of(double x) { return x; }
inline double value_of(Dual x) { return x.value; }

// For a difference that only rounding can make negative.
inline double excess(double a, double b) { return greater(a - b, 0.0); }
inline Dual excess(Dual a, Dual b) {
  return a.value > b.value ? Dual{a.value - b.value, a.slope - b.slope} : Dual{};
}

// What a query reports for an expected count, and for a marginal, which rounding may push past 1.
inline double count_of(double flow, Along) { return flow; }
inline double count_of(Dual flow, Along along) {
  return along == Along::nothing ? flow.value : along == Along::scores ? -flow.slope : flow.slope;
}
template <class F>
double marginal_of(F flow, Along along) {
  const double count = count_of(flow, along);
  return along == Along::nothing ? lesser(1.0, count) : count;
}

// Multiplies the partition function by one more factor.
inline void include(Summary& summary, double factor, Along) {
  summary.log_partition += __builtin_log(factor);
}
inline void include(Summary& summary, Dual factor, Along along) {
  const double log = __builtin_log(factor.value), mean = factor.slope / factor.value;
  summary.log_partition += log;
  summary.slope += along == Along::scores ? log - mean : mean;
}

// The ways to make something: way i weighs a[i] × b[i]. There is at least one.
template <class W>
struct Ways {
  const W* a;
  const W* b;
  Index count;

  W operator[](Index i) const { return a[i] * b[i]; }
};

template <class W>
ARCWISE_INLINE W sum(Ways<W> ways) {
  W total = ways[0];
  for (Index i = 1; i < ways.count; ++i) total = total + ways[i];
  return total;
}

// to += factor × from
template <class W>
ARCWISE_INLINE void add_multiple(W* to, W factor, const W* from, Index count) {
  for (Index i = 0; i < count; ++i) to[i] = to[i] + factor * from[i];
}

// Shares a flow among the ways, by their weights, and adds each share to both its factors' flows.
inline void distribute(Ways<Dual> ways, Dual flow, Dual* to_a, Dual* to_b) {
  const Dual factor = flow / sum(ways);
  for (Index i = 0; i < ways.count; ++i) {
    const Dual share = ways[i] * factor;
    to_a[i] = to_a[i] + share;
    to_b[i] = to_b[i] + share;
  }
}

// The vectorised forms below read whole vectors, and write back what lies past the end unchanged.
// So every array of weights or flows ends with this many spare ones.
inline constexpr Index kSlack = kLanes<double>;

// Calls body(offset, live), where live(v) sets the lanes past the end to `rest`.
template <class Body>
ARCWISE_INLINE void for_each_offset(Index count, double rest, Body&& body) {
  Index i = 0;
  for (; i + kLanes<double> < count; i += kLanes<double>) body(i, [](Vec<double> v) { return v; });
  body(i, [&](Vec<double> v) { return first_lanes<double>(count - i) ? v : splat(rest); });
}

ARCWISE_INLINE double sum(Ways<double> ways) {
  Vec<double> total{};
  for_each_offset(ways.count, 0,
                  [&](Index i, auto live) { total += live(load(ways.a + i) * load(ways.b + i)); });
  return sum_across(total)[0];
}

ARCWISE_INLINE void add_multiple(double* to, double factor, const double* from, Index count) {
  for_each_offset(count, 0, [&](Index i, auto live) {
    store(to + i, load(to + i) + live(factor * load(from + i)));
  });
}

ARCWISE_INLINE void distribute(Ways<double> ways, double flow, double* to_a, double* to_b) {
  const double factor = flow / sum(ways);
  for_each_offset(ways.count, 0, [&](Index i, auto live) {
    const Vec<double> share = live(load(ways.a + i) * load(ways.b + i) * factor);
    store(to_a + i, load(to_a + i) + share);
    store(to_b + i, load(to_b + i) + share);
  });
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise
