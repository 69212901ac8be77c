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
    const Window* windows = windows_ + bounds_[index];
    const Index count = bounds_[index + 1] - bounds_[index], steps = windows[0].length;
    const Index lanes = index < lane_groups_ ? lanes_ : 1, members = ceil_div(count, lanes);
    Index* first_row = scratch.take<Index>(steps + 2);
    first_row[0] = 0;
    for (Index t = 0, left = members; t <= steps; ++t) {
      while (left > 0 && windows[(left - 1) * lanes].length <= t) --left;
      first_row[t + 1] = first_row[t] + left;
    }
    Index* words = scratch.take<Index>(first_row[steps] * lanes);
    Index* emissions = scratch.take<Index>(first_row[steps] * lanes);
    const Strides strides = batch.emission_strides;
    constexpr Index kStepsInCache = 64;
    for (Index begin = 0; begin < steps; begin += kStepsInCache) {
      for (Index m = 0; m < first_row[begin + 1] - first_row[begin]; ++m) {
        const Index end = min(begin + kStepsInCache, windows[m * lanes].length);
        for (Index w = m * lanes; w < (m + 1) * lanes; ++w) {
          const Window window = windows[min(w, count - 1)];
          const Index* live = batch.live ? batch.live[window.item] : nullptr;
          const Index first_word = window.item * batch.width;
          const Index first_score = window.item * strides.item;
          for (Index t = begin, last = window.length - 1; t < end; ++t) {
            const Index own = window.first + min(t, last), position = live ? live[own] : own;
            const Index at = first_row[t] * lanes + w;
            words[at] = first_word + position;
            emissions[at] = first_score + position * strides.position;
          }
        }
      }
    }
    return {windows, count, lanes, members, steps, first_row, words, emissions};
  }

 private:
  Window* windows_;
  Index* bounds_;
  Index lanes_, groups_ = 0;
  Index lane_groups_ = 0;  // The first so many have a window in each lane.
  double cycles_ = 0;
};

}  // namespace arcwise::crf
