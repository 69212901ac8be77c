// Vectors of the native width, over the GCC and Clang vector extensions. For *_simd.cpp only.
#pragma once

#include <type_traits>
#include <utility>

#include "core/base.h"
#include "core/isa.h"

#ifdef __SSE2__
// GCC 12 warns of the values that its own AVX-512 header leaves undefined on purpose.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#if defined(__AVX512F__)
#define ARCWISE_VECTOR_BYTES 64
#define ARCWISE_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define ARCWISE_VECTOR_BYTES 32
#define ARCWISE_X86(name) _mm256_##name
#elif defined(__SSE2__)
#define ARCWISE_VECTOR_BYTES 16
#define ARCWISE_X86(name) _mm_##name
#else
#define ARCWISE_VECTOR_BYTES 16
#endif

namespace arcwise {
inline namespace ARCWISE_ISA {

// The forms for vectors would hide these.
using arcwise::max;
using arcwise::min;

template <class T, int bytes = ARCWISE_VECTOR_BYTES>
struct VectorOf {
  typedef T type __attribute__((vector_size(bytes)));
  typedef T unaligned __attribute__((vector_size(bytes), aligned(sizeof(T))));
};

template <class T>
using Vec = typename VectorOf<T>::type;
template <class V>
using Lane = std::remove_cvref_t<decltype(V{}[0])>;
template <class T>
using IntegerLike = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
template <class T>
using Mask = Vec<IntegerLike<T>>;  // What a comparison gives: -1 or 0 in each lane.

template <class T>
inline constexpr int kLanes = ARCWISE_VECTOR_BYTES / sizeof(T);

template <class T>
ARCWISE_INLINE constexpr Index padded(Index count) {
  return round_up(count, kLanes<T>);
}

template <class T>
ARCWISE_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

// 0, 1, 2, ...
template <class T>
ARCWISE_INLINE Vec<T> lane_numbers() {
  return []<int... i>(std::integer_sequence<int, i...>) {
    return Vec<T>{T(i)...};
  }(std::make_integer_sequence<int, kLanes<T>>{});
}

template <class T>
ARCWISE_INLINE Mask<T> first_lanes(Index count) {
  return lane_numbers<IntegerLike<T>>() < static_cast<IntegerLike<T>>(count);
}

template <class T>
ARCWISE_INLINE Vec<T> load(const T* from) {
  return *reinterpret_cast<const typename VectorOf<T>::unaligned*>(from);
}

template <class T>
ARCWISE_INLINE void store(T* to, Vec<T> v) {
  *reinterpret_cast<typename VectorOf<T>::unaligned*>(to) = v;
}

// Touches only `count` values, 0 to kLanes. The other lanes get `rest`.
template <class T>
ARCWISE_INLINE Vec<T> load_first(const T* from, Index count, T rest) {
#if defined(__AVX512F__)
  const unsigned live = (1u << count) - 1;
  if constexpr (sizeof(T) == 4) {
    return _mm512_mask_loadu_ps(splat(rest), static_cast<__mmask16>(live), from);
  } else {
    return _mm512_mask_loadu_pd(splat(rest), static_cast<__mmask8>(live), from);
  }
#elif defined(__AVX2__)
  const Mask<T> live = first_lanes<T>(count);
  if constexpr (sizeof(T) == 4) {
    return live ? _mm256_maskload_ps(from, (__m256i)live) : splat(rest);
  } else {
    return live ? _mm256_maskload_pd(from, (__m256i)live) : splat(rest);
  }
#else
  Vec<T> v{};
  for (int i = 0; i < kLanes<T>; ++i) v[i] = i < count ? from[i] : rest;
  return v;
#endif
}

template <class T>
ARCWISE_INLINE void store_first(T* to, Index count, Vec<T> v) {
#if defined(__AVX512F__)
  const unsigned live = (1u << count) - 1;
  if constexpr (sizeof(T) == 4) {
    _mm512_mask_storeu_ps(to, static_cast<__mmask16>(live), v);
  } else {
    _mm512_mask_storeu_pd(to, static_cast<__mmask8>(live), v);
  }
#else
  // AVX2 has a masked store, but it is very slow on AMD.
  if (count == kLanes<T>) return store(to, v);
#pragma GCC unroll 8
  for (int i = 0; i < kLanes<T> - 1; ++i) {
    if (i >= count) break;
    to[i] = v[i];
  }
#endif
}

// A padded length that the compiler knows if it is short, so that loops over it unroll.
template <class T, int vectors>
struct FixedStride {
  ARCWISE_INLINE constexpr operator Index() const { return vectors * kLanes<T>; }
};

template <class T, class Body>
ARCWISE_INLINE void with_padded(Index count, Body&& body) {
  const Index stride = padded<T>(count);
  if (stride == kLanes<T>) return body(FixedStride<T, 1>{});
  if (stride == 2 * kLanes<T>) return body(FixedStride<T, 2>{});
  if (stride == 3 * kLanes<T>) return body(FixedStride<T, 3>{});
  body(stride);
}

// Calls body(offset, vector) along `count` values, at least one, filling with `rest` up to
// `stride`, which is padded(count).
template <class T, class Body>
ARCWISE_INLINE void for_each_vector(const T* values, Index count, Index stride, T rest,
                                    Body&& body) {
  const Index last = stride - kLanes<T>;
  for (Index i = 0; i < last; i += kLanes<T>) body(i, load(values + i));
  body(last, load_first(values + last, count - last, rest));
}

// kLanes<double> values of either type, as doubles.
template <class T>
ARCWISE_INLINE Vec<double> load_doubles(const T* from) {
  using Narrow = typename VectorOf<T, kLanes<double> * sizeof(T)>::unaligned;
#if defined(__AVX2__) && !defined(__AVX512F__)
  // GCC would convert each half on its own.
  if constexpr (sizeof(T) == 4) return _mm256_cvtps_pd(_mm_loadu_ps(from));
#endif
  return __builtin_convertvector(*reinterpret_cast<const Narrow*>(from), Vec<double>);
}

// Both give b where either is NaN. GCC makes slow code of the plain form in some loops.
template <class V>
  requires(!std::is_scalar_v<V>)
ARCWISE_INLINE V max(V a, V b) {
#ifdef ARCWISE_X86
  if constexpr (std::is_same_v<Lane<V>, float>) return ARCWISE_X86(max_ps)(a, b);
  if constexpr (std::is_same_v<Lane<V>, double>) return ARCWISE_X86(max_pd)(a, b);
#endif
  return a > b ? a : b;
}

template <class V>
  requires(!std::is_scalar_v<V>)
ARCWISE_INLINE V min(V a, V b) {
#ifdef ARCWISE_X86
  if constexpr (std::is_same_v<Lane<V>, float>) return ARCWISE_X86(min_ps)(a, b);
  if constexpr (std::is_same_v<Lane<V>, double>) return ARCWISE_X86(min_pd)(a, b);
#endif
  return a < b ? a : b;
}

// Lane i of the result is lane source(i) of a followed by b.
template <class V, class Source>
ARCWISE_INLINE V shuffle(V a, V b, Source) {
  return [&]<int... i>(std::integer_sequence<int, i...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Source{}(i)...);
#else
    return __builtin_shuffle(a, b, Mask<Lane<V>>{Source{}(i)...});
#endif
  }(std::make_integer_sequence<int, kLanes<Lane<V>>>{});
}

// Combines all lanes, and leaves the result in each.
template <class V, class Combine, int distance = kLanes<Lane<V>> / 2>
ARCWISE_INLINE V across(V v, Combine combine) {
  v = combine(v, shuffle(v, v, [](int i) { return i ^ distance; }));
  if constexpr (distance > 1) v = across<V, Combine, distance / 2>(v, combine);
  return v;
}

template <class V>
ARCWISE_INLINE V max_across(V v) {
  return across(v, [](V a, V b) { return max(a, b); });
}

template <class V>
ARCWISE_INLINE V min_across(V v) {
  return across(v, [](V a, V b) { return min(a, b); });
}

template <class V>
ARCWISE_INLINE V sum_across(V v) {
  return across(v, [](V a, V b) { return a + b; });
}

// Of `count` values, a padded number.
template <class T>
ARCWISE_INLINE T greatest(const T* values, Index count) {
  Vec<T> top = splat(-kInfinity<T>);
  for (Index i = 0; i < count; i += kLanes<T>) top = max(load(values + i), top);
  return max_across(top)[0];
}

// Bit i is lane i of the mask.
template <class M>
ARCWISE_INLINE std::uint64_t bits(M mask) {
#if defined(__AVX512F__)
  return sizeof(Lane<M>) == 4 ? _mm512_movepi32_mask((__m512i)mask)
                              : _mm512_movepi64_mask((__m512i)mask);
#elif defined(ARCWISE_X86)
  return static_cast<unsigned>(sizeof(Lane<M>) == 4 ? ARCWISE_X86(movemask_ps)((Vec<float>)mask)
                                                    : ARCWISE_X86(movemask_pd)((Vec<double>)mask));
#else
  return sum_across(mask & (1 << lane_numbers<Lane<M>>()))[0];
#endif
}

template <class M>
ARCWISE_INLINE bool all(M mask) {
  return bits(mask) == (1u << kLanes<Lane<M>>)-1;
}

// Of all the values, given each lane's greatest and its second.
template <class V>
ARCWISE_INLINE Lane<V> second_greatest(V tops, V seconds) {
  const V top = max_across(tops);
  const std::uint64_t winners = bits(tops == top);
  return (winners & (winners - 1) ? top : max_across(tops == top ? seconds : tops))[0];
}

// x86 shuffles fastest within a segment: each 16 bytes of a vector.
template <class T>
inline constexpr int kSegmentLanes = 16 / sizeof(T);

// In kSegmentLanes vectors, transposes the square that each segment makes.
template <class V>
ARCWISE_INLINE void transpose_segments(V* rows) {
  constexpr int lanes = kLanes<Lane<V>>, size = kSegmentLanes<Lane<V>>;
  constexpr auto low = [](int i) { return i / size * size + i % size / 2 + i % 2 * lanes; };
  constexpr auto high = [](int i) { return decltype(low){}(i) + size / 2; };
#pragma GCC unroll 2
  for (int round = 1; round < size; round *= 2) {
    V zipped[size];
#pragma GCC unroll 2
    for (int r = 0; r < size / 2; ++r) {
      zipped[2 * r] = shuffle(rows[r], rows[r + size / 2], low);
      zipped[2 * r + 1] = shuffle(rows[r], rows[r + size / 2], high);
    }
#pragma GCC unroll 4
    for (int r = 0; r < size; ++r) rows[r] = zipped[r];
  }
}

// Transposes a square of kLanes vectors, by swapping ever smaller corner blocks. With fewer
// vectors, it transposes each square that they make, in its place.
template <class V, int count = kLanes<Lane<V>>, int block = count / 2>
ARCWISE_INLINE void transpose(V* rows) {
  constexpr int lanes = kLanes<Lane<V>>, size = kSegmentLanes<Lane<V>>;
  if constexpr (block < size) {
#pragma GCC unroll 4
    for (int r = 0; r < count; r += size) transpose_segments(rows + r);
  } else {
#pragma GCC unroll 16
    for (int r = 0; r < count; ++r) {
      if (r & block) continue;
      const V a = rows[r], b = rows[r + block];
      rows[r] = shuffle(a, b, [](int i) { return i & block ? lanes + i - block : i; });
      rows[r + block] = shuffle(a, b, [](int i) { return i & block ? lanes + i : i + block; });
    }
    transpose<V, count, block / 2>(rows);
  }
}

// Segment s comes from from(s).
template <class T, class From>
ARCWISE_INLINE Vec<T> load_segments(const From& from) {
#if defined(__AVX2__)
  const auto segment = [&](int s) { return _mm_loadu_ps(reinterpret_cast<const float*>(from(s))); };
#endif
#if defined(__AVX512F__)
  const __m512 half = _mm512_insertf32x4(_mm512_castps128_ps512(segment(0)), segment(1), 1);
  return (Vec<T>)_mm512_insertf32x4(_mm512_insertf32x4(half, segment(2), 2), segment(3), 3);
#elif defined(__AVX2__)
  return (Vec<T>)_mm256_insertf128_ps(_mm256_castps128_ps256(segment(0)), segment(1), 1);
#else
  Vec<T> v;
  for (int s = 0; s < ARCWISE_VECTOR_BYTES / 16; ++s) {
    __builtin_memcpy(reinterpret_cast<char*>(&v) + 16 * s, from(s), 16);
  }
  return v;
#endif
}

// Calls use(i, vector) for each i below `count` in turn, where a lane holds row(lane)[i].
template <class T, class Row, class Use>
ARCWISE_INLINE void for_each_column(const Row& row, Index count, const Use& use) {
  constexpr int size = kSegmentLanes<T>;
  const auto read = [&](Index first, Index skipped) __attribute__((always_inline)) {
    Vec<T> columns[size];
#pragma GCC unroll 4
    for (int r = 0; r < size; ++r) {
      columns[r] = load_segments<T>([&](int s) { return row(s * size + r) + first; });
    }
    transpose_segments(columns);
#pragma GCC unroll 4
    for (int i = 0; i < size; ++i) {
      if (i >= skipped) use(first + i, columns[i]);
    }
  };
  Index i = 0;
  for (; i + size <= count; i += size) read(i, 0);
  if (i == count) return;
  if (i > 0) return read(count - size, i + size - count);
  for (; i < count; ++i) {
    use(i, [&]<int... lane>(std::integer_sequence<int, lane...>) {
      return Vec<T>{row(lane)[i]...};
    }(std::make_integer_sequence<int, kLanes<T>>{}));
  }
}

// The greatest of a run of vectors, and its first position. Positions must be below 2^24.
template <class T>
class ArgMax {
 public:
  struct Result {
    T value;
    Index position;
  };

  // The positions of the lanes that add() takes next.
  ARCWISE_INLINE Vec<T> next() const { return next_; }

  ARCWISE_INLINE void add(Vec<T> v) {
    where_ = v > best_ ? next_ : where_;
    best_ = max(v, best_);
    next_ += T(kLanes<T>);
  }

  // Position 0 if all were -inf or NaN.
  ARCWISE_INLINE Result result() const {
    const Vec<T> top = max_across(best_);
    return {top[0], static_cast<Index>(min_across(best_ == top ? where_ : next_)[0])};
  }

 private:
  Vec<T> best_ = splat(-kInfinity<T>), where_{}, next_ = lane_numbers<T>();
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise
