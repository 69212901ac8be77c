// The vectorised tree kernels. Each takes one non-empty sentence.
#pragma once

#include "core/isa.h"
#include "tree/tree.h"

namespace arcwise::tree {

// Writes heads[1] to heads[words].
template <Isa, class T>
Outcome chu_liu_edmonds(Arcs<T> arcs, bool single_root, Index* heads);

}  // namespace arcwise::tree
