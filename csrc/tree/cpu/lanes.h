// A weight of each of several sentences, one in each SIMD lane. For *_simd.cpp only.
//
// To a chart this is one more semiring, so the same recurrences serve one sentence or many.
#pragma once

#include <concepts>

#include "core/semirings.h"
#include "core/simd.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

template <class T>
struct Lanes {
  Vec<T> values{};

  Lanes() = default;
  ARCWISE_INLINE Lanes(Vec<T> each) : values(each) {}
  ARCWISE_INLINE explicit Lanes(T all) : values(splat(all)) {}

  friend ARCWISE_INLINE Lanes operator+(Lanes a, Lanes b) { return a.values + b.values; }
  friend ARCWISE_INLINE Lanes operator*(Lanes a, Lanes b) { return a.values * b.values; }
  friend ARCWISE_INLINE Lanes operator/(Lanes a, Lanes b) { return a.values / b.values; }
  friend ARCWISE_INLINE Lanes excess(Lanes a, Lanes b) {
    return max(a.values - b.values, Vec<T>{});
  }
};

template <class T>
struct MaxPlusLanes {
  Vec<T> scores = splat(-kInfinity<T>);

  ARCWISE_INLINE static MaxPlusLanes of(double score, double) { return {splat(T(score))}; }

  friend ARCWISE_INLINE MaxPlusLanes operator+(MaxPlusLanes a, MaxPlusLanes b) {
    return {max(b.scores, a.scores)};
  }
  friend ARCWISE_INLINE MaxPlusLanes operator*(MaxPlusLanes a, MaxPlusLanes b) {
    return {a.scores + b.scores};
  }
};

template <class W>
inline constexpr bool kHasLanes = false;
template <class T>
inline constexpr bool kHasLanes<MaxPlusLanes<T>> = true;
template <class T>
inline constexpr bool kHasLanes<Lanes<T>> = true;

// One sentence's own weight.
template <class W>
ARCWISE_INLINE W& in_lane(W& weight, Index) {
  return weight;
}
template <class T>
ARCWISE_INLINE T& in_lane(Lanes<T>& weight, Index lane) {
  return reinterpret_cast<T*>(&weight.values)[lane];
}

// For code over vectors that serves both: a lone sentence's number fills every lane.
template <std::floating_point T>
ARCWISE_INLINE Vec<T> each_lane(T value) {
  return splat(value);
}
template <class T>
ARCWISE_INLINE Vec<T> each_lane(Lanes<T> values) {
  return values.values;
}
template <class W, class V>
ARCWISE_INLINE void set_lanes(W& to, V values) {
  if constexpr (kHasLanes<W>) {
    to = values;
  } else {
    to = values[0];
  }
}

template <class W>
using OneLane = std::remove_reference_t<decltype(in_lane(std::declval<W&>(), 0))>;

// The type that a weight's arithmetic is done in.
template <class W>
using FloatOf = std::conditional_t<std::is_same_v<OneLane<W>, float>, float, double>;

}  // namespace ARCWISE_ISA

template <class T>
inline constexpr bool kIsLinear<Lanes<T>> = true;

}  // namespace arcwise
