// Temporary memory from a per-thread stack, so that a call in a loop allocates nothing.
#pragma once

#include <cstddef>

#include "core/base.h"

namespace arcwise {

// Everything taken is released with the object. Take only from the thread's newest Scratch.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // Uninitialised, and aligned for any vector. Throws std::bad_alloc.
  template <class T>
  ARCWISE_INLINE T* take(Index count) {
    return static_cast<T*>(allocate(count, sizeof(T)));
  }

  template <class T>
  ARCWISE_INLINE T* filled(Index count, T value) {
    T* values = take<T>(count);
    fill(values, count, value);
    return values;
  }

 private:
  struct Stack;

  void* allocate(Index count, std::size_t item_bytes);

  Stack* stack_;
  std::size_t mark_;
  void* spilled_ = nullptr;  // A list of the blocks that did not fit the stack.
};

}  // namespace arcwise
