// Arrays of weights, which are read at random.
#pragma once

#include <new>
#include <vector>

#include "core/base.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace arcwise::linear {

// Aligns to cache lines, and asks for huge pages where the array would outgrow the TLB.
template <class T>
struct RandomAccessAllocator {
  using value_type = T;
  static constexpr std::size_t kHugePage = 1 << 21;

  RandomAccessAllocator() = default;
  template <class U>
  RandomAccessAllocator(const RandomAccessAllocator<U>&) {}
  bool operator==(const RandomAccessAllocator&) const = default;

  static std::size_t alignment(std::size_t count) {
    return count * sizeof(T) < kHugePage / 2 ? 64 : kHugePage;
  }

  T* allocate(std::size_t count) {
    if (count >> 48) throw std::bad_alloc();
    const std::size_t step = alignment(count), bytes = (count * sizeof(T) + step - 1) / step * step;
    void* memory = ::operator new(bytes, std::align_val_t{step});
#ifdef MADV_HUGEPAGE
    if (step == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }

  void deallocate(T* values, std::size_t count) {
    ::operator delete(values, std::align_val_t{alignment(count)});
  }
};

template <class T>
using Table = std::vector<T, RandomAccessAllocator<T>>;
using Floats = Table<float>;

}  // namespace arcwise::linear
