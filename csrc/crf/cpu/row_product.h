// A row of weights times a matrix, over any semiring. For *_simd.cpp only.
#pragma once

#include "core/extended.h"

namespace arcwise::crf {
inline namespace ARCWISE_ISA {

// Outside these rows, a column of a matrix is zero. A band makes them few.
struct Sources {
  Index begin, end;
};

// A square matrix, whose rows are padded with zeros.
template <class W>
struct Table {
  const W* weights;
  const Sources* sources;  // Of each column. Those of a pack have the same.
  Index size, stride;
};

// A sum of packs, each times one weight.
template <class W>
struct ProductSum {
  Pack<W> sum;

  ARCWISE_INLINE void add(const W& factor, const W* pack) {
    sum = add_multiple(sum, factor, Pack<W>::at(pack));
  }
  ARCWISE_INLINE Pack<W> total() const { return sum; }
};

// Two real sums, so that values and tangents change lanes once and not for every term.
template <>
struct ProductSum<Dual> {
  Vec<double> by_values{}, by_tangents{};

  ARCWISE_INLINE void add(Dual factor, const Dual* pack) {
    by_values += factor.value * load(&pack->value);
    by_tangents += factor.tangent * load(&pack->value);
  }
  ARCWISE_INLINE Pack<Dual> total() const {
    return Pack<Dual>{by_values} + Pack<Dual>::of({0, 1}) * Pack<Dual>{by_tangents};
  }
};

// Calls take(j, Σ_i row[i] × matrix[i, j]) for each pack of the columns from `j` to `end`.
template <class W, int packs = (Pack<W>::kSize > 1 ? 5 : 1), class SourcesOf, class Take>
void multiply_row(const W* row, const W* matrix, Index stride, Index j, Index end,
                  const SourcesOf& sources_of, const Take& take) {
  constexpr Index size = Pack<W>::kSize;
  for (; j + (packs - 1) * size < end; j += packs * size) {
    ProductSum<W> sums[packs];
    Sources rows = sources_of(j);
    for (Index p = 1; p < packs; ++p) {
      const Sources more = sources_of(j + p * size);
      rows = {min(more.begin, rows.begin), max(more.end, rows.end)};
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
#pragma GCC unroll 8
      for (int p = 0; p < packs; ++p) sums[p].add(row[i], matrix + i * stride + j + p * size);
    }
#pragma GCC unroll 8
    for (int p = 0; p < packs; ++p) take(j + p * size, sums[p].total());
  }
  if constexpr (packs > 1) {
    if (j < end) multiply_row<W, packs - 1>(row, matrix, stride, j, end, sources_of, take);
  }
}

// out = row · table
template <class W>
void multiply_row(const W* row, const Table<W>& table, W* out) {
  multiply_row(
      row, table.weights, table.stride, 0, table.size,
      [sources = table.sources](Index j) { return sources[j]; },
      [out](Index j, const Pack<W>& sums) { sums.write(out + j); });
}

// out[j] = a[j] × b[j], in whole packs. For a linear type, returns the products' sum in each lane.
template <class W>
ARCWISE_INLINE Pack<W> multiply_elements(const W* a, const W* b, Index count, W* out) {
  using P = Pack<W>;
  P masses;
  for (Index j = 0; j < count; j += P::kSize) {
    const P here = P::at(a + j) * P::at(b + j);
    here.write(out + j);
    if constexpr (kIsLinear<W>) masses = masses + here;
  }
  return masses;
}

template <class W>
bool is_zero(const W& weight) {
  if constexpr (kIsLinear<W>) {
    return value_of(weight) == 0;
  } else {
    return weight.is_zero();
  }
}

// Of weights that are not zero.
template <class W>
double ratio(const W& part, const W& whole) {
  if constexpr (kIsLinear<W>) {
    return part / whole;
  } else {
    return __builtin_exp(part.log_over(whole));
  }
}

// Each begins at a whole vector, so that whole vectors read from there stay within a row.
template <class W>
void find_sources(const W* matrix, Index tags, Index stride, Sources* sources) {
  constexpr Index size = Pack<W>::kSize;
  for (Index first = 0; first < tags; first += size) {
    const Index count = min(size, tags - first);
    const auto is_source = [&](Index i) {
      for (Index j = first; j < first + count; ++j) {
        if (!is_zero(matrix[i * stride + j])) return true;
      }
      return false;
    };
    Sources span{0, tags};
    while (span.end > 1 && !is_source(span.end - 1)) --span.end;
    while (span.begin + 1 < span.end && !is_source(span.begin)) ++span.begin;
    span.begin -= span.begin % size;
    fill(sources + first, count, span);
  }
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise::crf
