// Whether heads lead to the root, with no branch that depends on them.
#pragma once

#include "core/base.h"

namespace arcwise::tree {

inline constexpr int kReachBlock = 4;

// Each round makes every word's pointer reach four times as far up, until all rest on the root.
// Overwrites `above`, which has room for kReachBlock more after the last word.
template <class Integer>
ARCWISE_INLINE bool all_reach_root(Integer* above, Index words) {
  above[0] = 0;
  fill<Integer>(above + words + 1, kReachBlock, 0);
  for (Index reach = 1;; reach *= 4) {
    Integer any = 0;
    for (Index first = 1; first <= words; first += kReachBlock) {
#pragma GCC unroll 4
      for (int i = 0; i < kReachBlock; ++i) {
        any |= above[first + i] = above[above[above[above[first + i]]]];
      }
    }
    if (any == 0) return true;
    if (4 * reach >= words) return false;
  }
}

}  // namespace arcwise::tree
