// Exponentials and exact rescaling of vectors. For *_simd.cpp only.
#pragma once

#include "core/simd.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

inline constexpr double kLn2 = 0.693147180559945309417;

template <class T>
inline constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
template <class T>
inline constexpr IntegerLike<T> kExponentBias = std::numeric_limits<T>::max_exponent - 1;

#ifdef __FMA__
inline constexpr bool kFusesProducts = true;
#else
inline constexpr bool kFusesProducts = false;
#endif

// No value that exp() or a product flushes to zero is larger than this.
template <class T>
inline constexpr T kFlushed = 2 * std::numeric_limits<T>::min();

// exp(r) = 1 + r + r² (c[0] + c[1] r + ...) for |r| <= ln(2) / 2. Taylor's series for double. For
// float, the polynomial of its degree whose greatest relative error is least: 5e-9.
template <class T>
inline constexpr T kExpSeries[] = {1. / 2,       1. / 6,        1. / 24,        1. / 120,
                                   1. / 720,     1. / 5040,     1. / 40320,     1. / 362880,
                                   1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
template <>
inline constexpr float kExpSeries<float>[] = {0.49999994f, 0.1666652f, 0.041668393f, 0.008368781f,
                                              0.0013814467f};

// exp(x) × 2^doublings for x < 1, to about one unit in the last place, or with a tenth of the error
// that rounding x makes. Gives 0 for NaN, and may do so below kFlushed.
template <int doublings = 0, class V>
ARCWISE_INLINE V exp(V x) {
  using T = Lane<V>;
  using Bits = Vec<std::make_unsigned_t<IntegerLike<T>>>;
  constexpr int terms = sizeof kExpSeries<T> / sizeof(T), bias = kExponentBias<T> + doublings;
  constexpr T rounder = T(3) * T(IntegerLike<T>{1} << (kFractionBits<T> - 1)) + bias;
  constexpr T ln2_high = T(0x1.62e4p-1), ln2_low = T(1.42860682030941723212e-6);

  // exp(x) = 2^n exp(r). Adding `rounder` leaves the exponent of 2^n in the lowest bits, and at the
  // least x that is the exponent of 0.
  x = max(x, splat(T(-bias * kLn2)));
  const V rounded = x * T(1 / kLn2) + rounder;
  const V n = rounded - rounder;
  const V r = kFusesProducts && sizeof(T) == 4 ? x - n * T(kLn2) : x - n * ln2_high - n * ln2_low;
  // Two terms a step, to halve the chain of dependent operations.
  const V square = r * r;
  const auto pair = [&](int i) {
    return i + 1 < terms ? r * kExpSeries<T>[i + 1] + kExpSeries<T>[i] : splat(kExpSeries<T>[i]);
  };
  V series = pair((terms - 1) & ~1);
#pragma GCC unroll 16
  for (int i = (terms - 3) & ~1; i >= 0; i -= 2) series = series * square + pair(i);
  const V power = (V)((Bits)rounded << kFractionBits<T>);
  return ((series * square + r) + 1) * power;
}

// The power of two that brings a non-negative x into [1, 2). Multiplying by it rounds nothing.
template <class V>
ARCWISE_INLINE V normaliser(V x) {
  using T = Lane<V>;
  constexpr IntegerLike<T> unit = IntegerLike<T>{1} << kFractionBits<T>;
  return (V)(2 * kExponentBias<T> * unit - ((Mask<T>)x & -unit));
}

template <class T>
ARCWISE_INLINE Index binary_exponent(T positive) {
  return (__builtin_bit_cast(IntegerLike<T>, positive) >> kFractionBits<T>)-kExponentBias<T>;
}

// The same in each lane, as floats.
template <class V>
ARCWISE_INLINE V binary_exponents(V x) {
  using T = Lane<V>;
  using Bits = Vec<std::make_unsigned_t<IntegerLike<T>>>;
  // An integer in the lowest bits of `base` adds itself to it.
  constexpr T base = T(IntegerLike<T>{1} << kFractionBits<T>);
  return (V)((Bits)x >> kFractionBits<T> | (Bits)splat(base)) - (base + kExponentBias<T>);
}

// Of positive normal numbers, to about two units in the last place.
ARCWISE_INLINE Vec<double> log(Vec<double> x) {
  // x = 2^n m with m near 1, and log(m) = 2 artanh((m - 1) / (m + 1)).
  const Vec<double> centred = x * 1.4142135623730951, m = x * normaliser(centred);
  const Vec<double> s = (m - 1) / (m + 1), square = s * s;
  Vec<double> series = splat(2.0 / 21);
#pragma GCC unroll 16
  for (int odd = 19; odd > 0; odd -= 2) series = series * square + 2.0 / odd;
  return binary_exponents(centred) * kLn2 + s * series;
}

// Treats subnormal numbers as zero while it lives: x86 takes a hundred times as long over them.
class FlushSubnormals {
#ifdef __SSE2__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000, kFlushOperands = 0x40;
  const unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise
