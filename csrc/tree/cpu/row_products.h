// Matrix products and dot products in any semiring. For *_simd.cpp only.
//
// Rows are read and written in whole packs. A sentence's sums are made in the same order whether it
// fills the vectors alone or has one lane of them.
#pragma once

#include "core/interrupt.h"
#include "core/matmul.h"
#include "core/packs.h"
#include "tree/cpu/kernels.h"
#include "tree/cpu/lanes.h"

namespace arcwise::tree {
inline namespace ARCWISE_ISA {

// Σ a[i] × b[i]. To the end of the last pack, one must be zero and the other finite.
template <class W>
ARCWISE_INLINE W dot_rows(const W* a, const W* b, Index count) {
  if constexpr (std::is_floating_point_v<W>) {
    if (count <= kMaxLaneWords + 1) return dot(a, b, count)[0];
    // Too long for a lane, so it is free to keep two sums, which do not wait for each other.
    Vec<W> even{}, odd{};
    Index i = 0;
    for (; i + kLanes<W> < count; i += 2 * kLanes<W>) {
      even += load(a + i) * load(b + i);
      odd += load(a + i + kLanes<W>) * load(b + i + kLanes<W>);
    }
    if (i < count) even += load(a + i) * load(b + i);
    return sum_across(even + odd)[0];
  } else if constexpr (kHasLanes<W>) {
    constexpr int lanes = kLanes<OneLane<W>>;
    Vec<OneLane<W>> sums[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) sums[i] = W{}.values;  // GCC would clear an array in memory.
    for (; count >= lanes; count -= lanes, a += lanes, b += lanes) {
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) sums[i] += a[i].values * b[i].values;
    }
#pragma GCC unroll 16
    for (int i = 0; i < lanes - 1; ++i) {
      if (i >= count) break;
      sums[i] += a[i].values * b[i].values;
    }
#pragma GCC unroll 4
    for (int half = lanes / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
    }
    return sums[0];
  } else {
    using P = Pack<W>;
    P sums;
    for (Index i = 0; i < count; i += P::kSize) sums = sums + P::at(a + i) * P::at(b + i);
    W parts[P::kSize], total{};
    sums.write(parts);
    for (const W& part : parts) total = total + part;
    return total;
  }
}

// out[rows, columns] = left[rows, depth] · right[depth, columns]
template <class W>
struct RowProduct {
  Index rows, columns, depth;
  Matrix<W> left;
  const W* right;
  W* out;
  Index stride;  // Of both `right` and `out`.
  bool accumulate = true;
  Index step = 1;  // Between their columns. Only a pack of one weight allows another.
};

template <int rows, int packs, class W>
ARCWISE_INLINE void multiply_packs(const RowProduct<W>& p, Index row, Index column) {
  using P = Pack<W>;
  const Index stride = p.stride, left_row = p.left.row_stride, left_step = p.left.column_stride;
  const Index step = P::kSize > 1 ? 1 : p.step, pack_step = step * P::kSize;
  const W *left = p.left.data + row * left_row, *right = p.right + column * step;
  P sums[rows][packs];
  for (Index k = p.depth; k > 0; --k, left += left_step, right += stride) {
#pragma GCC unroll 16
    for (int i = 0; i < rows * packs; ++i) {
      const int r = i / packs, c = i % packs;
      sums[r][c] = add_multiple(sums[r][c], left[r * left_row], P::at(right + c * pack_step));
    }
  }
  // What is there comes last, or it would round away many small terms one by one.
  W* out = p.out + row * stride + column * step;
#pragma GCC unroll 4
  for (int r = 0; r < rows; ++r, out += stride) {
#pragma GCC unroll 4
    for (int c = 0; c < packs; ++c) {
      W* const to = out + c * pack_step;
      (p.accumulate ? sums[r][c] + P::at(to) : sums[r][c]).write(to);
    }
  }
}

inline constexpr int kProductRows = 4;

template <int rows, int packs, class W>
ARCWISE_INLINE void multiply_columns(const RowProduct<W>& p, Index column, Index row = 0) {
  for (; row + rows <= p.rows; row += rows) multiply_packs<rows, packs>(p, row, column);
  if constexpr (rows > 1) multiply_columns<rows / 2, packs>(p, column, row);
}

template <int rows, int packs, class W>
ARCWISE_INLINE void multiply_from(const RowProduct<W>& p, Index column) {
  constexpr Index size = Pack<W>::kSize;
  for (; column + (packs - 1) * size < p.columns; column += packs * size) {
    if (packs == 3 && ceil_div(p.columns - column, size) == 4) break;  // A tile of one is slow.
    if constexpr (!kIsLinear<W>) check_interrupt(100 * static_cast<double>(p.rows * p.depth));
    multiply_columns<rows, packs>(p, column);
  }
  if constexpr (packs > 1) multiply_from<rows, packs - 1>(p, column);
}

// In tiles whose sums stay in registers; logarithms are too slow for that to matter. A deep product
// goes in slices, whose rows stay in the first cache.
template <class W>
[[gnu::noinline]] void multiply_rows(const RowProduct<W>& whole) {
  constexpr int packs = std::is_same_v<W, Dual> ? 2 : kTileVectors;
  constexpr Index kMaxDepth = 160, kSlice = 48;
  RowProduct<W> p = whole;
  Index left = whole.depth;
  do {
    p.depth = whole.depth > kMaxDepth ? min(left, kSlice) : left;
    multiply_from<kIsLinear<W> ? kProductRows : 1, kIsLinear<W> ? packs : 1>(p, 0);
    p.left = p.left.from(0, p.depth);
    p.right += p.depth * p.stride;
    p.accumulate = true;
  } while ((left -= p.depth) > 0);
}

// Calls take(column, pack) along start + Σ_j factors[j × step] × rows[j], for up to three rows.
template <class W, class Take>
ARCWISE_INLINE void combine_rows(const W* start, const W* factors, Index step, const W* rows,
                                 Index stride, Index depth, Index columns, const Take& take) {
  using P = Pack<W>;
  const auto run = [&]<int... j>(std::integer_sequence<int, j...>) {
    [[maybe_unused]] const W each[] = {factors[j * step]..., W{}};
    for (Index i = 0; i < columns; i += P::kSize) {
      P sum = P::at(start + i);
      ((sum = add_multiple(sum, each[j], P::at(rows + j * stride + i))), ...);
      take(i, sum);
    }
  };
  static_assert(kProductRows == 4);
  if (depth == 0) return run(std::make_integer_sequence<int, 0>{});
  if (depth == 1) return run(std::make_integer_sequence<int, 1>{});
  if (depth == 2) return run(std::make_integer_sequence<int, 2>{});
  run(std::make_integer_sequence<int, 3>{});
}

// Writes kProductRows packs, one from each of as many rows, down that many columns.
template <class W>
ARCWISE_INLINE void write_turned(const Pack<W> (&rows)[kProductRows], W* to, Index stride) {
  constexpr int size = Pack<W>::kSize;
  W cells[kProductRows][size];
  if constexpr (std::is_floating_point_v<W> && size % kProductRows == 0) {
    Vec<W> squares[] = {rows[0].weights, rows[1].weights, rows[2].weights, rows[3].weights};
    transpose<Vec<W>, kProductRows>(squares);
#pragma GCC unroll 4
    for (int c = 0; c < 4; ++c) store(cells[c], squares[c]);
#pragma GCC unroll 16
    for (int i = 0; i < size; ++i) {
      __builtin_memcpy(to + i * stride, cells[i % 4] + i / 4 * 4, 4 * sizeof(W));
    }
  } else {
    for (int r = 0; r < kProductRows; ++r) {
      rows[r].write(cells[r]);
      for (int i = 0; i < size; ++i) to[i * stride + r] = cells[r][i];
    }
  }
}

// A row length with room for whole packs, at which rows do not compete for the same cache sets.
template <class W>
ARCWISE_INLINE Index row_stride(Index count) {
  if constexpr (kHasLanes<W>) return count | 3;
  return uncrowded<FloatOf<W>>(round_up(count, kProductRows));
}

// Zeros where packs may run past the end of what is written. Otherwise uninitialised.
template <class W>
W* take_rows(Index count, Scratch& scratch) {
  return Pack<W>::kSize > 1 ? scratch.filled(count + kSlack, W{}) : scratch.take<W>(count);
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise::tree
