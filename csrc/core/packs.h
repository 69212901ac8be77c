// Several weights side by side, with their type's + and ×. For *_simd.cpp only.
//
// An algorithm written over packs is vectorised for the types that ordinary scores need, and takes
// one weight at a time in the others.
#pragma once

#include <concepts>

#include "core/score_range.h"
#include "core/simd_math.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

// Pack<W>{} is zero. first(count) keeps that many weights, at least one, and zeros the rest.
// less() is excess(). over() divides, and gives zero where the divisor is zero.
template <class W>
struct Pack {
  static constexpr Index kSize = 1;
  W weight{};

  static Pack of(const W& weight) { return {weight}; }
  static Pack at(const W* from) { return {*from}; }
  void write(W* to) const { *to = weight; }
  Pack operator+(const Pack& other) const { return {weight + other.weight}; }
  Pack operator*(const Pack& other) const { return {weight * other.weight}; }
  Pack less(const Pack& other) const { return {excess(weight, other.weight)}; }
  Pack first(Index) const { return *this; }
};

template <std::floating_point T>
struct Pack<T> {
  static constexpr Index kSize = kLanes<T>;
  Vec<T> weights{};

  ARCWISE_INLINE static Pack of(T weight) { return {splat(weight)}; }
  ARCWISE_INLINE static Pack at(const T* from) { return {load(from)}; }
  ARCWISE_INLINE void write(T* to) const { store(to, weights); }
  ARCWISE_INLINE Pack operator+(Pack other) const { return {weights + other.weights}; }
  ARCWISE_INLINE Pack operator*(Pack other) const { return {weights * other.weights}; }
  ARCWISE_INLINE Pack less(Pack other) const { return {max(weights - other.weights, Vec<T>{})}; }
  ARCWISE_INLINE Pack over(Pack other) const {
    return {other.weights == 0 ? Vec<T>{} : weights / other.weights};
  }
  ARCWISE_INLINE Pack first(Index count) const {
    return {first_lanes<T>(count) ? weights : Vec<T>{}};
  }
};

template <std::floating_point T>
struct Pack<MaxPlus<T>> {
  static constexpr Index kSize = kLanes<T>;
  Vec<T> scores = splat(-kInfinity<T>);

  ARCWISE_INLINE static Pack of(MaxPlus<T> weight) { return {splat(weight.score)}; }
  ARCWISE_INLINE static Pack at(const MaxPlus<T>* from) { return {load(&from->score)}; }
  ARCWISE_INLINE void write(MaxPlus<T>* to) const { store(&to->score, scores); }
  ARCWISE_INLINE Pack operator+(Pack other) const { return {max(other.scores, scores)}; }
  ARCWISE_INLINE Pack operator*(Pack other) const { return {scores + other.scores}; }
};

template <>
struct Pack<Dual> {
  static constexpr Index kSize = kLanes<double> / 2;
  Vec<double> parts{};  // Values in the even lanes, and tangents in the odd ones.

  ARCWISE_INLINE static Pack of(Dual weight) {
    return {blend(splat(weight.value), splat(weight.tangent))};
  }
  ARCWISE_INLINE static Pack at(const Dual* from) { return {load(&from->value)}; }
  ARCWISE_INLINE void write(Dual* to) const { store(&to->value, parts); }
  ARCWISE_INLINE Pack operator+(Pack other) const { return {parts + other.parts}; }
  ARCWISE_INLINE Pack operator*(Pack other) const {
    return {values() * other.parts + blend(Vec<double>{}, parts) * other.values()};
  }
  ARCWISE_INLINE Pack less(Pack other) const {
    return {values() > other.values() ? parts - other.parts : Vec<double>{}};
  }
  ARCWISE_INLINE Pack over(Pack other) const {
    // Only x86 flushes subnormal numbers, whose inverses overflow.
    const auto is_zero = other.values() < std::numeric_limits<double>::min();
    const Vec<double> inverses = is_zero ? Vec<double>{} : 1 / other.values();
    const Vec<double> growths = blend(Vec<double>{}, other.parts * inverses);
    return {(parts - values() * growths) * inverses};
  }
  ARCWISE_INLINE Pack first(Index count) const {
    return {first_lanes<double>(2 * count) ? parts : Vec<double>{}};
  }

 private:
  ARCWISE_INLINE Vec<double> values() const {
    return shuffle(parts, parts, [](int i) { return i & ~1; });
  }
  ARCWISE_INLINE static Vec<double> blend(Vec<double> even, Vec<double> odd) {
    return shuffle(even, odd, [](int i) { return i + i % 2 * kLanes<double>; });
  }
};

// sum + factor × pack
template <class W>
ARCWISE_INLINE Pack<W> add_multiple(const Pack<W>& sum, const W& factor, const Pack<W>& pack) {
  return sum + Pack<W>::of(factor) * pack;
}

// Only the pack changes lanes, and several factors can share that.
ARCWISE_INLINE Pack<Dual> add_multiple(Pack<Dual> sum, const Dual& factor, Pack<Dual> pack) {
  const Vec<double> values =
      shuffle(Vec<double>{}, pack.parts, [](int i) { return (i & ~1) + i % 2 * kLanes<double>; });
  return {sum.parts + factor.value * pack.parts + factor.tangent * values};
}

// Up to kLanes<double> of the `count` values, as doubles. The other lanes get `rest`.
template <class T>
ARCWISE_INLINE Vec<double> load_some_doubles(const T* from, Index count, T rest) {
  if (count >= kLanes<double>) return load_doubles(from);
  T some[kLanes<T>];
  store(some, load_first(from, count, rest));
  return load_doubles(some);
}

// Turns scores into weights, kLanes<double> at a time. For a linear type they must be at most 0,
// and it takes `tilt` off them.
template <class W>
class Weigher {
 public:
  explicit Weigher(TangentMode mode, double tilt = 0)
      : mode_(mode), tilt_(tilt), tilted_(tilt == 0 ? 1 : __builtin_exp(-tilt)) {}

  // Returns the values of linear weights. The direction of a zero weight may be anything.
  ARCWISE_INLINE Vec<double> operator()(Vec<double> scores, Vec<double> direction, W* to) const {
    constexpr int lanes = kLanes<double>;
    Vec<double> values{};
    if constexpr (kIsLinear<W>) values = exp(scores) * tilted_;
    if constexpr (std::is_same_v<W, double>) {
      store(to, values);
    } else if constexpr (std::is_same_v<W, Dual>) {
      const Vec<double> mode = mode_ == TangentMode::scores ? scores - tilt_ : direction;
      const Vec<double> tangents = values == 0 ? values : values * mode;
      Pack<W>{shuffle(values, tangents, [](int i) { return i / 2 + i % 2 * lanes; })}.write(to);
      Pack<W>{shuffle(values, tangents, [](int i) {
        return (lanes + i) / 2 + i % 2 * lanes;
      })}.write(to + lanes / 2);
    } else {
      for (int i = 0; i < lanes; ++i) {
        to[i] = W::of(scores[i], scores[i] == -kInfinity<double> ? 0 : direction[i]);
      }
    }
    return values;
  }

 private:
  const TangentMode mode_;
  const double tilt_, tilted_;
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise
