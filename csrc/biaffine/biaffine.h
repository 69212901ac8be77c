// Biaffine scoring (Dozat and Manning, 2017):  score[l, d, h] = [dep[d], 1] · weight[l] · [head[h],
// 1] Each 1 is there only if the weight has a row or column for it.
#pragma once

#include "core/base.h"

namespace arcwise::biaffine {

template <class T>
struct Batch {
  Index size, width, dep_size, head_size, labels;
  bool dep_bias, head_bias;
  const T* dep;          // [size, width, dep_size]
  const T* head;         // [size, width, head_size]
  const T* weight;       // [labels, weight_rows(), weight_columns()]
  const Index* lengths;  // [size], without the root.

  ARCWISE_INLINE Index weight_rows() const { return dep_size + dep_bias; }
  ARCWISE_INLINE Index weight_columns() const { return head_size + head_bias; }
  ARCWISE_INLINE const T* weight_of(Index label) const {
    return weight + label * weight_rows() * weight_columns();
  }
};

// out is [size, labels, width, width]. Padded rows get 0; the padded columns of live rows get
// `padding`.
template <class T>
void pair_scores(const Batch<T>& batch, T padding, T* out);

// heads is [size, width] and out is [size, width, labels].
template <class T>
void label_scores(const Batch<T>& batch, const Index* heads, T* out);

}  // namespace arcwise::biaffine
