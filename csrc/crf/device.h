// The CRF on a GPU. Pointers are to device memory, and no function waits for the device. So a bad
// length, mask or tag cannot be refused here: it makes its item NaN.
#pragma once

#include "crf/crf.h"
#include "cuda/stream.h"

namespace arcwise::crf::device {

// `start` and `end` may be null, and so may all three ways to mark the padding.
template <class T>
struct Batch : Scores<const T> {
  Index size, width, tags;
  const Index* lengths;
  const Flag* mask;
  const float* numeric_mask;
};

// Writes log Z, or the log-probability of `tags` or of keeping to `permitted` if one is given.
template <class T>
void log_weight(cuda::Stream& stream, const Batch<T>& batch, const Index* tags,
                const Flag* permitted, T* out);

template <class T>
struct Gradient {
  T* per_item;        // Log Z, or the log-probability of `paths` if each item has one. May be null.
  Scores<T> out;      // The shared parts are summed over the batch, unless they are null.
  bool expects;       // False for the paths' counts alone.
  const T* weights;   // Of the expected counts; null for ones.
  bool weighs_words;  // False leaves the marginals in out.emissions.
  Observed<T> paths;
};

template <class T>
void gradient(cuda::Stream& stream, const Batch<T>& batch, const Gradient<T>& query);

template <class T>
void decode(cuda::Stream& stream, const Batch<T>& batch, Index* tags, T* scores);

}  // namespace arcwise::crf::device
