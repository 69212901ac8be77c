// The outputs of a function that finds several structures for each item.
#pragma once

#include "core/base.h"

namespace arcwise {

// Ranks that an item lacks hold -1 and -inf. An item that has no answer holds -1 and NaN.
template <class T>
struct Structures {
  Index count, width;
  Index* values;  // [size, count, width]
  T* scores;      // [size, count]; null for samples.
  Outcome* outcomes;

  // Calls find(values, scores) for the item's own rows, unless it is empty.
  template <class Find>
  void fill_item(Index item, bool is_empty, const Find& find) const {
    Index* rows = values + item * count * width;
    T* own_scores = scores ? scores + item * count : nullptr;
    fill<Index>(rows, count * width, -1);
    if (scores) fill(own_scores, count, -kInfinity<T>);
    if (scores && is_empty) own_scores[0] = 0;
    outcomes[item] = is_empty ? Outcome::ok : find(rows, own_scores);
    if (outcomes[item] == Outcome::ok) return;
    fill<Index>(rows, count * width, -1);
    if (scores) fill(own_scores, count, kNaN<T>);
  }
};

// Given structures, each with a weight. A structure of -1s counts for nothing.
template <class T>
struct Observed {
  Index count = 0;
  const Index* values = nullptr;  // [size, count, width]
  const T* weights = nullptr;     // [size, count]
};

}  // namespace arcwise
