#include "crf/cpu/schedule.h"

#include <algorithm>

namespace arcwise::crf {
namespace {

constexpr Index kMaxScores = 1 << 20;  // Past this a sequence runs alone, to bound memory.
constexpr Index kCorePerOverlap = 16;

// Longest first, and stable. Sentences take a counting sort.
void sort_by_length(const Index* lengths, Items items, Index* order) {
  Index longest = 0;
  for (const Index item : items) longest = max(longest, lengths[item]);
  if (longest > 16 * items.count) {
    std::copy(items.begin(), items.end(), order);
    return std::sort(order, order + items.count, [&](Index a, Index b) {
      return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b;
    });
  }
  Scratch scratch;
  Index* place = scratch.filled<Index>(longest + 2, 0);
  for (const Index item : items) ++place[longest - lengths[item] + 1];
  for (Index rank = 0; rank < longest; ++rank) place[rank + 1] += place[rank];
  for (const Index item : items) order[place[longest - lengths[item]]++] = item;
}

// Of one row in one pass, with a window in each lane.
double cycles_per_lane_row(const Plan& plan) {
  return static_cast<double>(16 + 9 * plan.tags) +
         static_cast<double>(plan.tags * plan.tags) * plan.lane_density * 9 / 16;
}

bool suits_lanes(const Plan& plan) {
  // Tags side by side would wait on each step's latency.
  return cycles_per_lane_row(plan) < (cycles_per_word(plan) + 16) * static_cast<double>(plan.lanes);
}

// How many members a group needs: with few tags to hide each other's latency, and with many to
// share the reading of the transitions.
Index members_together(const Plan& plan, bool in_lanes) {
  return in_lanes ? (plan.tags <= 12 ? 2 : 1) : (plan.tags <= 128 ? 4 : 8);
}

// The fewest windows that keep the vector unit busy.
Index windows_together(const Plan& plan) {
  return suits_lanes(plan) ? plan.lanes : members_together(plan, false);
}

}  // namespace

Items marked(const bool* marks, Index size, Scratch& scratch) {
  Index* items = scratch.take<Index>(size);
  Index count = 0;
  for (Index item = 0; item < size; ++item) {
    if (marks[item]) items[count++] = item;
  }
  return {items, count};
}

Index words_of(const Index* lengths, Items items) {
  Index words = 0;
  for (const Index item : items) words += lengths[item];
  return words;
}

double cycles_per_word(const Plan& plan) {
  const Index vectors = ceil_div(plan.tags, plan.lanes);
  const double cycles = static_cast<double>(12 + 8 * vectors) +
                        static_cast<double>(plan.tags * vectors) * plan.density * 5 / 8;
  return plan.prunes ? cycles * 9 / 10 : cycles;
}

Schedule::Schedule(const Index* lengths, Items items, const Plan& plan, Scratch& scratch)
    : windows_(scratch.take<Window>(items.count)),
      bounds_(scratch.take<Index>(items.count + 1)),
      lanes_(plan.lanes) {
  Index* order = scratch.take<Index>(items.count);
  sort_by_length(lengths, items, order);
  const double word_cycles = cycles_per_word(plan), row_cycles = cycles_per_lane_row(plan);
  Index placed = bounds_[0] = 0, members = 0, words = 0;
  const auto close = [&] {
    if (members > 0) bounds_[++groups_] = placed;
    members = words = 0;
  };
  const auto add_member = [&](const Index* first, Index count, bool in_lanes) {
    for (const Index item : Items{first, count}) {
      windows_[placed++] = {item, 0, lengths[item], 0, lengths[item], true};
      words += lengths[item];
    }
    // Enough to hide what a group costs to set up.
    const Index min_words = in_lanes ? 512 : plan.tags <= 32 ? 256 : 128;
    const bool whole = ++members % members_together(plan, in_lanes) == 0 && words >= min_words;
    if (whole || words * plan.tags >= kMaxScores) close();
  };

  // An item that would leave the lanes beside it idle for too long goes to the front of `order`.
  Index others = 0;
  for (Index next = 0; next < items.count;) {
    const Index count = min(lanes_, items.count - next), longest = lengths[order[next]];
    const Index live = words_of(lengths, {order + next, count});
    const double cycles = static_cast<double>(longest) * row_cycles;
    if (cycles < static_cast<double>(live) * word_cycles && longest * plan.tags < kMaxScores / 4) {
      add_member(order + next, count, true);
      cycles_ += cycles;
      next += count;
    } else {
      cycles_ += static_cast<double>(longest) * word_cycles;
      order[others++] = order[next++];
    }
  }
  close();
  lane_groups_ = groups_;
  for (Index next = 0; next < others; ++next) add_member(order + next, 1, false);
  close();
}

Index Schedule::min_length_to_cut(const Index* lengths, Index size, const Plan& plan,
                                  Index overlap) {
  if (plan.tags > kMaxTagsToCut) return std::numeric_limits<Index>::max();
  const Index together = windows_together(plan);
  const Index shortest = overlap * (suits_lanes(plan) ? max<Index>(together, 8) : 8 * together);
  const Index rivals =
      std::count_if(lengths, lengths + size, [&](Index length) { return length >= shortest; });
  // Several items fill the lanes uncut, until they outgrow the cache.
  return 2 * rivals < together ? shortest : max(shortest, 8 * kCorePerOverlap * overlap);
}

Schedule::Schedule(const Index* lengths, Items items, const Plan& plan, Index overlap,
                   Scratch& scratch)
    : lanes_(plan.lanes) {
  const bool in_lanes = suits_lanes(plan);
  const Index together = windows_together(plan);
  const Index per_group = in_lanes ? lanes_ * members_together(plan, true) : together;
  const auto max_windows = [&](Index length) {
    return round_up(ceil_div(length, kCorePerOverlap * overlap), together);
  };
  Index room = 0, placed = 0;
  for (const Index item : items) room += max_windows(lengths[item]);
  windows_ = scratch.take<Window>(room);
  bounds_ = scratch.filled<Index>(room + 1, 0);
  for (const Index item : items) {
    const Index length = lengths[item];
    const Index core = round_up(ceil_div(length, max_windows(length)), kStepsPerShift);
    // The windows at the ends reach further in, so that all are as long.
    const Index span = core + 2 * overlap, last_first = round_up(length - span, kStepsPerShift);
    for (Index begin = 0; begin < length; begin += core) {
      const Index first = max<Index>(min(begin - overlap, last_first), 0);
      const Index end = min(first + span, length);
      windows_[placed++] = {
          item,         first, end - first, begin - first, min(begin + core, length) - first,
          end == length};
      if (placed - bounds_[groups_] == per_group || begin + core >= length) {
        bounds_[++groups_] = placed;
      }
      cycles_ += static_cast<double>(span) *
                 (in_lanes ? cycles_per_lane_row(plan) / static_cast<double>(lanes_)
                           : cycles_per_word(plan));
    }
  }
  lane_groups_ = in_lanes ? groups_ : 0;
}

Group Schedule::group(Index index, Index width, const Index* const* live, Strides strides,
                      Scratch& scratch) const {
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
  // Each stretch has the same members throughout, so a window's places are evenly spaced.
  constexpr Index kStepsInCache = 64;
  for (Index begin = 0, end; begin < steps; begin = end) {
    const Index step = (first_row[begin + 1] - first_row[begin]) * lanes;
    end = min(begin + kStepsInCache, windows[step - lanes].length);
    for (Index w = 0; w < step; ++w) {
      const Window window = windows[min(w, count - 1)];
      const Index first_word = window.item * width, first_score = window.item * strides.item;
      Index at = first_row[begin] * lanes + w;
      const auto add = [&](Index position) {
        words[at] = first_word + position;
        emissions[at] = first_score + position * strides.position;
        at += step;
      };
      const Index* const positions = live ? live[window.item] + window.first : nullptr;
      const Index own_end = min(end, window.length), last = window.length - 1;
      Index t = begin;
      if (live) {
        for (; t < own_end; ++t) add(positions[t]);
      } else {
        for (; t < own_end; ++t) add(window.first + t);
      }
      for (; t < end; ++t) add(live ? positions[last] : window.first + last);
    }
  }
  return {windows, count, lanes, members, steps, first_row, words, emissions};
}

}  // namespace arcwise::crf
