// A batch of configurations on a GPU, with the move rules of systems.h. Pointers are to device
// memory, and no function waits for the device.
#pragma once

#include "cuda/stream.h"
#include "transition/partial_tree.h"

namespace arcwise::transition::device {

// A row holds the four counts of a Configuration, then its words, then the nodes of its tree.
struct States {
  static constexpr Index kCounts = 4;

  System system;
  Index size, width, labels;
  Word* rows;  // [size, row_size(width)]

  ARCWISE_INLINE static Index row_size(Index width) {
    return kCounts + width * static_cast<Index>(1 + sizeof(Node) / sizeof(Word));
  }
};

enum class View { valid, context, done, heads, labels };

// The lengths must be below the width.
void start(cuda::Stream& stream, const States& states, const Index* lengths);

// Changes no row if any action is invalid. `refused` gets the first such row, or else `size`.
void apply(cuda::Stream& stream, const States& states, const Index* actions, Index* refused);

// An index out of range gives an empty sentence.
void select(cuda::Stream& stream, const States& from, const Index* indices, const States& to);

// `out` holds bools or Indexes, in the shapes of states.h.
void write(cuda::Stream& stream, const States& states, View view, void* out);

}  // namespace arcwise::transition::device
