// Dependency trees on a GPU. Pointers are to device memory, and no function waits for the device.
// So a bad length or head cannot be refused here: it makes its item NaN.
#pragma once

#include "cuda/stream.h"
#include "tree/tree.h"

namespace arcwise::tree::device {

struct Sentences {
  Index size, width;
  Index longest;         // No sentence may have more words. It sizes the workspace.
  const Index* lengths;  // Null if every sentence has `longest` words.
  Kind kind;

  // -1 for a bad length.
  ARCWISE_INLINE int words(Index item) const {
    const Index length = lengths ? lengths[item] : longest;
    return length >= 0 && length <= longest ? static_cast<int>(length) : -1;
  }
};

// Writes log Z, or the log-probability of `heads` or of keeping to `permitted` if one is given.
template <class T>
void log_weight(cuda::Stream& stream, const Sentences& sentences, const T* scores,
                const Index* heads, const Flag* permitted, T* out);

// The marginals by `weights` (null for ones) if it `expects`, plus the trees' weighted arcs.
template <class T>
void gradient(cuda::Stream& stream, const Sentences& sentences, const T* scores, bool expects,
              const T* weights, const Observed<T>& trees, T* out);

template <class T>
void decode(cuda::Stream& stream, const Sentences& sentences, const T* scores, Index* heads,
            T* totals);

void is_tree(cuda::Stream& stream, const Sentences& sentences, const Index* heads, Flag* out);

}  // namespace arcwise::tree::device
