// A block's own memory: shared while that lasts, and then its part of a global workspace.
#pragma once

#include "core/base.h"

namespace arcwise::cuda {

// A copy hands out the same places again, so a function that takes it by value only borrows.
class Memory {
 public:
  static constexpr Index kAlignment = 32;  // What the tensor cores' loads ask for.

  Memory() = default;
  ARCWISE_INLINE Memory(char* shared, Index shared_bytes, char* global)
      : shared_(shared), global_(global), shared_left_(shared_bytes) {}

  // Uninitialised.
  template <class V>
  ARCWISE_INLINE V* take(Index count) {
    const Index bytes = round_up(count * static_cast<Index>(sizeof(V)), kAlignment);
    taken_ += bytes;
    if (!shared_) return nullptr;
    char* const place = bytes <= shared_left_ ? shared_ : global_;
    if (bytes <= shared_left_) {
      shared_ += bytes;
      shared_left_ -= bytes;
    } else {
      global_ += bytes;
    }
    return reinterpret_cast<V*>(place);
  }

  ARCWISE_INLINE Index taken() const { return taken_; }

 private:
  char *shared_ = nullptr, *global_ = nullptr;  // Null while the host only counts.
  Index shared_left_ = 0, taken_ = 0;
};

// What Layout(arguments..., memory) takes.
template <class Layout, class... Arguments>
Index bytes_of(const Arguments&... arguments) {
  Memory memory;
  [[maybe_unused]] const Layout layout(arguments..., memory);
  return memory.taken();
}

}  // namespace arcwise::cuda
