// The way back through steps of  totals[j] = Σ_i row[i] × table[i, j].  For *_simd.cpp only.
//
// The flow at each j is shared among the terms of its sum, by their weights:
//   pair[i, j] = row[i] × table[i, j] × flows[j] / totals[j]
// In a linear type, the sums of those over j and over the steps are both matrix products.
#pragma once

#include "core/scratch.h"
#include "crf/cpu/row_product.h"

namespace arcwise::crf {
inline namespace ARCWISE_ISA {

template <class W>
class Backflow {
  using P = Pack<W>;

 public:
  // `sources` are those of every table that is to come.
  Backflow(Index tags, Index stride, const Sources* sources, bool keeps_pairs, Scratch& scratch)
      : tags_(tags),
        stride_(stride),
        sources_(sources),
        keeps_pairs_(keeps_pairs),
        pairs_(scratch.filled(tags * stride + kSlack, Flow<W>{})),
        ratios_(scratch.take<W>(kIsLinear<W> ? stride + tags * kStepsAtOnce : 0)),
        rows_(scratch.take<W>(kIsLinear<W> ? kStepsAtOnce * stride : 0)) {}

  // Writes before[i] = Σ_j pair[i, j]. Only a linear type reads the totals. `before` has room for a
  // padded row and kSlack more.
  void step(const Flow<W>* flows, const W* row, const Table<W>& transposed, const W* totals,
            Flow<W>* before) {
    if constexpr (kIsLinear<W>) {
      W* const ratios = ratios_ + tags_ * kStepsAtOnce;
      for (Index j = 0; j < tags_; j += P::kSize) {
        P::at(flows + j).over(P::at(totals + j)).write(ratios + j);
      }
      multiply_row(ratios, transposed, before);
      multiply_elements(before, row, tags_, before);
      if (!keeps_pairs_) return;
      for (Index j = 0; j < tags_; ++j) ratios_[j * kStepsAtOnce + waiting_] = ratios[j];
      copy(row, stride_, rows_ + waiting_ * stride_);
      if (++waiting_ == kStepsAtOnce) add_waiting();
    } else {
      fill(before, stride_ + kSlack, Flow<W>{});
      for (Index j = 0; j < tags_; ++j) {
        if (value_of(flows[j]) == 0) continue;
        const auto [begin, end] = sources_[j];
        distribute(Terms<W>{row + begin, transposed.weights + j * stride_ + begin, end - begin},
                   flows[j], before + begin, pairs_ + j * stride_ + begin);
      }
    }
  }

  // Calls add(i, j, Σ pair[i, j]) where that may not be zero. The sum is over the steps since the
  // last call, which must all have had this table.
  template <class Add>
  void drain(const Table<W>& transposed, const Add& add) {
    if constexpr (kIsLinear<W>) add_waiting();
    for (Index j = 0; j < tags_; ++j) {
      const auto [begin, end] = sources_[j];
      Flow<W>* const pairs = pairs_ + j * stride_;
      if constexpr (kIsLinear<W>) {
        multiply_elements(pairs + begin, transposed.weights + j * stride_ + begin, end - begin,
                          pairs + begin);
      }
      for (Index i = begin; i < end; ++i) add(i, j, pairs[i]);
      fill(pairs + begin, round_up(end - begin, P::kSize), Flow<W>{});
    }
  }

 private:
  static constexpr Index kStepsAtOnce = 32;

  void add_waiting() {
    for (Index j = 0; waiting_ > 0 && j < tags_; ++j) {
      multiply_row(
          ratios_ + j * kStepsAtOnce, rows_, stride_, sources_[j].begin, sources_[j].end,
          [steps = waiting_](Index) { return Sources{0, steps}; },
          [pairs = pairs_ + j * stride_](Index i, P sums) {
            (P::at(pairs + i) + sums).write(pairs + i);
          });
    }
    waiting_ = 0;
  }

  const Index tags_, stride_;
  const Sources* const sources_;
  const bool keeps_pairs_;
  Flow<W>* const pairs_;  // [j, i]. In a linear type they lack the table's factor until drain().
  // Of the steps that wait to be added to those: flows over totals as [j, step], and the rows.
  W *const ratios_, *const rows_;
  Index waiting_ = 0;
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::crf
