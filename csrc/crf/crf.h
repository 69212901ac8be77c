// The linear-chain CRF (Lafferty, McCallum and Pereira, 2001). A path y scores
//   start[y_1] + Σ emissions[t, y_t] + Σ transitions[y_t-1, y_t] + end[y_T].
#pragma once

#include "core/base.h"
#include "core/total.h"

namespace arcwise::crf {

inline constexpr Index kMaxTags = 4096;

template <class T>
struct Batch {
  Index size, width, tags;
  const T* emissions;        // [size, width, tags]
  const T* transitions;      // [from, to]
  const T* start;            // [tags]
  const T* end;              // [tags]
  const Index* lengths;      // [size]: how many positions are live.
  const Index* const* live;  // Each item's live positions, or null when they come first.

  // The row of `emissions` for the t-th live position of an item.
  ARCWISE_INLINE Index word(Index item, Index t) const {
    return item * width + (live ? live[item][t] : t);
  }
  ARCWISE_INLINE const T* emission(Index item, Index t) const {
    return emissions + word(item, t) * tags;
  }

  // False if a live emission is NaN or reaches the limit.
  ARCWISE_INLINE bool emissions_below(Index item, T limit) const {
    for (Index t = 0; t < lengths[item]; ++t) {
      if (!all_below(emission(item, t), tags, limit)) return false;
    }
    return true;
  }

  // These two are for arrays of the same shape as `emissions`.
  ARCWISE_INLINE void fill_live(T* values, Index item, T value) const {
    for (Index t = 0; t < lengths[item]; ++t) fill(values + word(item, t) * tags, tags, value);
  }
  // May clear live positions too.
  ARCWISE_INLINE void clear_padding(T* values, Index item) const {
    const Index kept = live ? 0 : lengths[item];
    fill(values + (item * width + kept) * tags, (width - kept) * tags, T(0));
  }
};

// What forward-backward yields. Leave `marginals` null for the forward pass alone, and
// `transitions` null for no sums over the batch.
template <class T>
struct Expectations {
  Total* log_partition;        // [size]
  T* marginals = nullptr;      // [size, width, tags]
  const T* weights = nullptr;  // [size]; null for ones.
  T* transitions = nullptr;
  T* start = nullptr;
  T* end = nullptr;
};

// An item that has no best path gets -1 throughout and a NaN score.
template <class T>
void viterbi(const Batch<T>& batch, Index* tags, T* scores, Outcome* outcomes);

template <class T>
void forward_backward(const Batch<T>& batch, const Expectations<T>& out);

// tags is [size, width].
template <class T>
void log_prob(const Batch<T>& batch, const Index* tags, T* out);

// Of all the paths that keep to permitted[size, width, tags].
template <class T>
void partial_log_prob(const Batch<T>& batch, const Flag* permitted, T* out);

}  // namespace arcwise::crf
