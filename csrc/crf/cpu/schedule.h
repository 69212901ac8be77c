// Sorts items into groups, or cuts long ones into windows and groups those. The groups never
// depend on the thread count.
#pragma once

#include "crf/cpu/kernels.h"

namespace arcwise::crf {

// A larger model keeps the vector unit busy on its own, and is slow to forget.
inline constexpr Index kMaxTagsToCut = 128;

// The items whose mark is set, in order.
Items marked(const bool* marks, Index size, Scratch& scratch);

Index words_of(const Index* lengths, Items items);

// Roughly, of one word in one pass, with its tags side by side.
double cycles_per_word(const Plan& plan);

class Schedule {
 public:
  // Whole items, none of them empty, with those of similar length together.
  Schedule(const Index* lengths, Items items, const Plan& plan, Scratch& scratch);

  // Items in windows that overlap by so many words on each side. An item's windows follow one
  // another, and share no group with another item's.
  Schedule(const Index* lengths, Items items, const Plan& plan, Index overlap, Scratch& scratch);

  // The length from which cutting pays, with that overlap.
  static Index min_length_to_cut(const Index* lengths, Index size, const Plan& plan, Index overlap);

  Index groups() const { return groups_; }
  Index first_window(Index group) const { return bounds_[group]; }  // Also of groups().
  const Window& window(Index index) const { return windows_[index]; }
  double cycles_per_pass() const { return cycles_; }

  template <class T>
  Group group(Index index, const Batch<T>& batch, Scratch& scratch) const {
    return group(index, batch.width, batch.live, batch.emission_strides, scratch);
  }

 private:
  Group group(Index index, Index width, const Index* const* live, Strides strides,
              Scratch& scratch) const;

  Window* windows_;
  Index* bounds_;
  Index lanes_, groups_ = 0;
  Index lane_groups_ = 0;  // The first so many have a window in each lane.
  double cycles_ = 0;
};

}  // namespace arcwise::crf
