// Dependency trees under arc-factored scores. Position 0 is the root.
#pragma once

#include "core/base.h"

namespace arcwise::tree {

inline constexpr Index kMaxWords = 8192;

struct Kind {
  bool single_root, projective;
};

// One sentence's scores, as [dependent, head].
template <class T>
struct Arcs {
  const T* scores;
  Index step, words;

  ARCWISE_INLINE const T* into(Index dependent) const { return scores + dependent * step; }
};

template <class T>
struct Batch {
  Index size, width;
  const T* scores;       // [size, width, width]
  const Index* lengths;  // [size], without the root.
  Kind kind;

  ARCWISE_INLINE Arcs<T> operator[](Index item) const {
    return {scores + item * width * width, width, lengths[item]};
  }
};

// The best tree of each item. One that has none gets -1 throughout and a NaN score.
template <class T>
void decode(const Batch<T>& batch, Index* heads, T* scores, Outcome* outcomes);

// Looks at heads[1] to heads[words], which may hold anything.
bool is_tree(const Index* heads, Index words, Kind kind);

}  // namespace arcwise::tree
