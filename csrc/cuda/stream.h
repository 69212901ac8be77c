// The caller's device, stream and allocator, for the length of one call.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base.h"

namespace arcwise::cuda {

// False with no GPU or no fit driver. Opens no device.
bool has_device();

// Empty if the kernels can run on this device.
std::string why_unusable(int device);

class Stream {
 public:
  // Memory may be released once its last kernel is queued: the allocator follows the stream.
  using Allocate = std::function<std::shared_ptr<void>(Index bytes)>;

  struct Limits {
    Index shared_bytes;     // Of one block.
    Index workspace_bytes;  // For the blocks of one launch. Fewer run at once if they need more.
  };

  // Makes the device current.
  Stream(int device, void* handle, Allocate allocate)
      : handle(handle), allocate(std::move(allocate)), limits(begin(device)) {}

  // Uninitialised, and kept to the end of the call.
  template <class V>
  V* take(Index count) {
    if (count == 0) return nullptr;
    return static_cast<V*>(kept_.emplace_back(allocate(count * sizeof(V))).get());
  }

  void* const handle;
  const Allocate allocate;
  const Limits limits;

 private:
  static Limits begin(int device);

  std::vector<std::shared_ptr<void>> kept_;
};

// Queues a compiled kernel, or throws std::runtime_error.
void queue(const Stream& stream, const void* kernel, Index blocks, int threads, Index shared_bytes,
           void* argument);

}  // namespace arcwise::cuda
