// The matrix-tree theorem (Koo et al., 2007) by elimination without subtraction (Grassmann, Taksar
// and Heyman, 1985), over any semiring. For *_simd.cpp only.
//
// The pivot of word k is the sum of its arcs from what remains, and eliminating it reroutes its
// dependents:  w[d, h] += w[d, k] × w[k, h] / pivot.  Z is the product of the pivots. For a single
// root, the root's arc stays out of every pivot but the last.
//
// Words go from the last to the first, and each gathers its rerouted arcs when its turn comes, as
// in Crout's method. For d, h < k:
//   heads[k, h]      = (w[k, h] + Σ_{j > k} dependents[j, k] × heads[j, h]) / pivot
//   dependents[k, d] =  w[d, k] + Σ_{j > k} heads[j, k] × dependents[j, d]
// For a block of words, the terms from all the later blocks are a matrix product.
#pragma once

#include "core/interrupt.h"
#include "tree/cpu/arc_weights.h"

namespace arcwise::tree {
inline namespace ARCWISE_ISA {

template <class W>
class MatrixTree {
 public:
  // A single root's pivots are all positive only if word 1 is the root's child in some tree.
  static constexpr bool kNeedsRootChildFirst = true, kUnderflowsOften = false;

  [[gnu::noinline]] MatrixTree(const ArcMatrix<W>& arcs, Scratch& scratch)
      : arcs_(arcs),
        size_(arcs.words + 1),
        stride_(row_stride<W>(size_)),
        heads_(scratch.take<W>(size_ * stride_)),
        dependents_(scratch.take<W>(round_up(size_, P::kSize) * stride_)),
        pivots_(scratch.take<W>(size_)),
        in_pivot_(scratch.filled(stride_, one<W>())) {
    if (arcs.single_root) in_pivot_[0] = W{};
    for (Index k = 0; k < size_; ++k) read_arcs(k);
    if constexpr (kIsPacked) read_dependents();
    eliminate<kLargeBlock>(0, size_);
    if constexpr (kIsLinear<W>) multiply_pivots();
  }

  Summary summary(const Scaling& scaling, Index lane = 0) const {
    Summary summary{scaling.shift};
    if constexpr (std::is_floating_point_v<OneLane<W>>) {
      summary.log_partition += product_.log(lane);
    } else if constexpr (std::is_same_v<W, Dual>) {
      const double log = product_.log(lane);
      double mean = 0;
      for (Index k = 1; k < size_; ++k) mean += pivots_[k].tangent / pivots_[k].value;
      summary.log_partition += log;
      summary.tangent = scaling.mode == TangentMode::scores ? log - mean : mean;
    } else {
      for (Index k = 1; k < size_; ++k) include(summary, pivots_[k], scaling.mode);
    }
    return summary;
  }

  bool is_sound(const Scaling& scaling, const Summary& summary, Index lane = 0) const {
    return in_range_[lane] && scaling.outweighs_underflow<R>(summary);
  }

  double growth() const { return 0; }

  // Calls visit(word, terms). An arc's marginal is its term's share of their sum.
  template <class Visit>
  void for_each_word(Scratch& scratch, const Visit& visit) const {
    const W* const gradient = find_gradient(scratch);
    for (Index word = 1; word < size_; ++word) {
      visit(word, Terms<W>{gradient + word * stride_, arcs_.into(word), size_});
    }
  }

 private:
  using P = Pack<W>;
  using R = FloatOf<W>;
  static constexpr bool kIsPacked = P::kSize > 1;
  static constexpr Index kLargeBlock = 160, kSmallBlock = kProductRows;

  // ∂ log Z / ∂ w, and the same by head. Packs run along rows, so they need a transposed copy.
  struct Gradient {
    W *by_dependent, *by_head;
  };

  // A product runs as far as the longest row of its block. What lies past the diagonal is dropped.
  void read_arcs(Index k) {
    const Index large_end = round_up(k + 1, kLargeBlock);
    const Index end = large_end < size_ ? large_end : min(round_up(k + 1, kSmallBlock), size_);
    W *heads = heads_ + k * stride_, *dependents = dependents_ + k * stride_;
    const W* into = arcs_.into(k);
    for (Index h = 0; h < end; h += P::kSize) P::at(into + h).write(heads + h);
    for (Index d = k / P::kSize * P::kSize; d < end; d += P::kSize) P{}.write(dependents + d);
    for (Index d = 0; !kIsPacked && d < k; ++d) dependents[d] = arcs_.into(d)[k];
  }

  // For packs, which take the columns that read_arcs() leaves out a few at a time.
  void read_dependents() {
    const Index size = size_, stride = stride_;
    for (Index first = 0; first < size; first += kSmallBlock) {
      const W* from[kSmallBlock];
      for (int d = 0; d < kSmallBlock; ++d) from[d] = arcs_.into(min(first + d, size - 1));
      for (Index k = first / P::kSize * P::kSize; k < size; k += P::kSize) {
        write_turned(
            {P::at(from[0] + k), P::at(from[1] + k), P::at(from[2] + k), P::at(from[3] + k)},
            dependents_ + k * stride + first, stride);
      }
    }
  }

  // Words `begin` to `end` already have the terms of all later words.
  template <Index block>
  void eliminate(Index begin, Index end) {
    for (Index last = end, first; last > begin; last = first) {
      first = (last - 1) / block * block;
      const auto gather = [&](W* rows, const W* factors) {
        multiply_rows<W>({last - first,
                          last - 1,
                          end - last,
                          {factors + last * stride_ + first, 1, stride_},
                          rows + last * stride_,
                          rows + first * stride_,
                          stride_});
      };
      if (last < end) {
        gather(heads_, dependents_);
        gather(dependents_, heads_);
      }
      if constexpr (block == kLargeBlock) {
        eliminate<kSmallBlock>(first, last);
      } else {
        if (size_ > kMaxLaneWords) check_interrupt(static_cast<double>(size_ * size_));
        for (Index k = last - 1; k >= max<Index>(first, 1); --k) eliminate_word(k, last - k - 1);
      }
    }
  }

  // The next `later` words are the ones whose terms k still lacks.
  void eliminate_word(Index k, Index later) {
    const Index stride = stride_;
    W *const heads = heads_ + k * stride, *const dependents = dependents_ + k * stride;
    const auto gather = [&](W* row, const W* factors) {
      combine_rows(row, factors + stride + k, stride, row + stride, stride, later, k,
                   [&](Index i, P sum) { sum.first(k - i).write(row + i); });
    };
    gather(heads, dependents);
    gather(dependents, heads);
    const P inverse =
        P::of(one<W>() / (pivots_[k] = k == 1 ? heads[0] : dot_rows(heads, in_pivot_, k)));
    for (Index h = 0; h < k; h += P::kSize) (P::at(heads + h) * inverse).write(heads + h);
  }

  // The gradient divides by the pivots, and by what they make of the root's arcs.
  void multiply_pivots() {
    const auto values = [](W weight) {
      if constexpr (std::is_same_v<W, Dual>) {
        return splat(weight.value);
      } else {
        return each_lane(weight);
      }
    };
    constexpr R limit = kMaxWeight<R>;
    for (Index k = 1; k < size_; ++k) {
      const Vec<R> pivot = values(pivots_[k]);
      product_ *= pivot;
      in_range_ &= (pivot > 1 / limit) & (pivot < limit) & (values(heads_[k * stride_]) < limit);
    }
  }

  [[gnu::noinline]] W* find_gradient(Scratch& scratch) const {
    const Index cells = round_up(size_, P::kSize) * stride_;
    W* const by_dependent = take_rows<W>(cells, scratch);
    const Gradient gradient{by_dependent, kIsPacked ? take_rows<W>(cells, scratch) : by_dependent};
    restore<kLargeBlock>(0, size_, gradient);
    return by_dependent;
  }

  // Undoes the eliminations. With g the gradient among the words before k, and d, h < k:
  //   g[d, k]    = Σ_h heads[k, h] × g[d, h]
  //   through[h] = Σ_d dependents[k, d] × g[d, h]
  //   g[k, h]    = (through[h] + 1 - Σ_j through[j] × heads[k, j]) / pivot
  // The one subtraction is between expected numbers of children, so its error is that of a small
  // number. Words `begin` to `end` already have the terms with both d and h before `begin`.
  template <Index block>
  void restore(Index begin, Index end, Gradient gradient) const {
    for (Index first = begin, last; first < end; first = last) {
      last = min(first + block, end);
      const auto gather = [&](W* rows, Index stride, Index step, const W* factors, Index columns) {
        const Matrix<W> left{factors + first * stride_, stride_};
        W* const out = rows + first * stride;
        if (first > begin && begin > 0) {
          multiply_rows<W>({last - first, begin, first - begin, left.from(0, begin),
                            rows + begin * stride, out, stride, true, step});
        }
        if (columns == begin) return;
        multiply_rows<W>({last - first, columns - begin, first, left, rows + begin * step,
                          out + begin * step, stride, false, step});
      };
      gather(gradient.by_head, kIsPacked ? stride_ : 1, kIsPacked ? 1 : stride_, heads_, first);
      if constexpr (block == kLargeBlock) {
        gather(gradient.by_dependent, stride_, 1, dependents_, first);
        restore<kSmallBlock>(first, last, gradient);
      } else {
        if (size_ > kMaxLaneWords) check_interrupt(static_cast<double>(size_ * size_));
        finish_columns(first, last, gradient);
        gather(gradient.by_dependent, stride_, 1, dependents_, last);
        for (Index k = max<Index>(first, 1); k < last; ++k) restore_word(k, first, gradient);
        if constexpr (kIsPacked) transpose_rows(first, last, gradient);
      }
    }
  }

  // g[d, k] for d before a small block and k in it lacks only the terms of the block's own words.
  void finish_columns(Index first, Index last, Gradient gradient) const {
    const Index count = last - first, stride = stride_;
    const Index row_step = kIsPacked ? stride : 1, step = kIsPacked ? 1 : stride;
    P factors[kSmallBlock][kSmallBlock];
#pragma GCC unroll 16
    for (int i = 0; i < kSmallBlock * kSmallBlock; ++i) {
      const int k = i / kSmallBlock, h = i % kSmallBlock;
      if (h < k && k < count) factors[k][h] = P::of(heads_[(first + k) * stride + first + h]);
    }
    for (Index d = 0; d < first; d += P::kSize) {
      W* const cells = gradient.by_head + first * row_step + d * step;
      P columns[kSmallBlock];
#pragma GCC unroll 4
      for (int k = 0; k < kSmallBlock; ++k) {
        if (k >= count) break;
        columns[k] = P::at(cells + k * row_step);
#pragma GCC unroll 4
        for (int h = 0; h < k; ++h) columns[k] = columns[k] + factors[k][h] * columns[h];
        if (k > 0) columns[k].write(cells + k * row_step);
      }
      if constexpr (kIsPacked)
        write_turned(columns, gradient.by_dependent + d * stride + first, stride);
    }
  }

  void restore_word(Index k, Index first, Gradient gradient) const {
    const Index stride = stride_;
    const W *const heads = heads_ + k * stride, *const dependents = dependents_ + k * stride;
    W *const block = gradient.by_dependent + first * stride, *const own =
                                                                 block + (k - first) * stride;
    if (k > first) {
      combine_rows(own, dependents + first, 1, block, stride, k - first, k,
                   [&](Index i, P sum) { sum.write(own + i); });
    }
    const P children = P::of(dot_rows(heads, own, k));
    for (W* row = block; row < own; row += stride) row[k] = dot_rows(heads, row, k);
    const W inverse = one<W>() / pivots_[k], from_root = own[0] * inverse;
    for (Index h = 0; h < k; h += P::kSize) {
      const P gain = (P::at(own + h) + P::of(one<W>())).less(children) * P::of(inverse);
      gain.first(k - h).write(own + h);
    }
    if (!kIsPacked || k % P::kSize == 0) own[k] = W{};
    if (arcs_.single_root && k > 1) own[0] = from_root;
  }

  void transpose_rows(Index first, Index last, Gradient gradient) const {
    const Index stride = stride_;
    for (Index h = 0; last < size_ && h < last; h += P::kSize) {
      P rows[kSmallBlock];
#pragma GCC unroll 4
      for (int d = 0; d < kSmallBlock; ++d)
        rows[d] = P::at(gradient.by_dependent + (first + d) * stride + h);
      write_turned(rows, gradient.by_head + h * stride + first, stride);
    }
  }

  const ArcMatrix<W> arcs_;
  const Index size_, stride_;
  W *const heads_, *const dependents_;
  W* const pivots_;
  W* const in_pivot_;  // 1 for each head that counts in a pivot, or 0.
  LongProduct<R> product_;
  Mask<R> in_range_ = ~Mask<R>{};
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::tree
