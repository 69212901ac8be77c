// One sequence's lattice, over any weight type. For *_simd.cpp only.
//   alpha[t, j] = emission[t, j] × Σ_i alpha[t-1, i] × transition[i, j]
#pragma once

#include "core/scratch.h"
#include "core/weights.h"
#include "crf/crf.h"

namespace arcwise::crf {
inline namespace ARCWISE_ISA {

template <class W, class T>
class Chain {
 public:
  // Runs the forward pass over a non-empty item with valid scores.
  Chain(const Batch<T>& batch, Index item, Along along, const Scores<const T>& direction,
        Scratch& scratch)
      : batch_(batch),
        item_(item),
        length_(batch.lengths[item]),
        tags_(batch.tags),
        along_(along),
        alpha_(scratch.take<W>(length_ * tags_ + kSlack)),
        into_(scratch.take<W>((tags_ + 1) * tags_ + kSlack)) {
    W* start = scratch.take<W>(tags_);
    convert(batch.start, direction.start, start);
    convert(batch.end, direction.end, into_ + tags_ * tags_);
    const double move_shift = convert_transitions(direction.transitions);
    for (Index t = 0; t < length_; ++t) {
      W* alpha = alpha_ + t * tags_;
      const Index first = batch.word(item, t) * tags_;
      convert(batch.emissions + first, direction.emissions ? direction.emissions + first : nullptr,
              alpha);
      if (t > 0) summary_.log_partition += move_shift;
      for (Index j = 0; j < tags_; ++j) alpha[j] = t == 0 ? alpha[j] * start[j] : arrive(t, j);
      if constexpr (kIsLinear<W>) rescale(alpha);
    }
    total_ = sum(arrivals(length_, tags_));
    if constexpr (kIsLinear<W>) is_sound_ &= value_of(total_) >= kLeastMass;
  }

  // False if a linear type may have lost mass that matters.
  bool is_sound() const { return is_sound_; }
  W total() const { return total_; }

  Summary summary() const {
    Summary summary = summary_;
    include(summary, total_, along_);
    return summary;
  }

  // p(y[t-1] = i) = Σ_j p(y[t] = j) p(y[t-1] = i | y[t] = j). Each factor is a distribution, so
  // nothing can overflow. Writes the item's live rows, and adds to the counts unless null.
  void backward(T* per_word, double* transition_counts, double weight) const {
    Scratch scratch;
    Flow<W>* moves = scratch.filled((tags_ + 1) * tags_ + kSlack, Flow<W>{});
    Flow<W>* here = scratch.filled(tags_ + 1, Flow<W>{});
    Flow<W>* before = scratch.take<Flow<W>>(tags_ + kSlack);
    here[tags_] = Flow<W>{1};
    for (Index t = length_; t > 0; --t) {
      fill(before, tags_ + kSlack, Flow<W>{});
      for (Index j = 0; j <= tags_; ++j) {
        if (value_of(here[j]) > 0) distribute(arrivals(t, j), here[j], before, moves + j * tags_);
      }
      T* row = per_word + batch_.word(item_, t - 1) * tags_;
      for (Index i = 0; i < tags_; ++i) row[i] = static_cast<T>(marginal_of(before[i], along_));
      copy(before, tags_ + 1, here);
    }
    for (Index i = 0; transition_counts && i < tags_; ++i) {
      for (Index j = 0; j < tags_; ++j) {
        transition_counts[i * tags_ + j] += weight * count_of(moves[j * tags_ + i], along_);
      }
    }
  }

  Index most_choices() const { return length_; }

  // Chooses each tag, from the last to the first. `tags` is one row of the batch's width.
  template <class Choose>
  void walk(Choose&& choose, Index* tags) const {
    for (Index t = length_, tag = tags_; t > 0; --t) {
      tags[batch_.position(item_, t - 1)] = tag = choose(arrivals(t, tag));
    }
  }

 private:
  // Underflow loses less than 1e-300 of a scaled row. That is nothing beside masses of this size,
  // even after division by another.
  static constexpr double kLeastMass = 1e-135;

  // The end counts as one more tag.
  Ways<W> arrivals(Index t, Index j) const {
    return {alpha_ + (t - 1) * tags_, into_ + j * tags_, tags_};
  }

  W arrive(Index t, Index j) {
    const W emission = alpha_[t * tags_ + j], arrived = sum(arrivals(t, j));
    if constexpr (kIsLinear<W>) {
      if (value_of(arrived) < kLeastMass && value_of(emission) > 0) is_sound_ &= is_unreachable(j);
    }
    return arrived * emission;
  }

  bool is_unreachable(Index j) const {
    for (Index i = 0; i < tags_; ++i) {
      if (value_of(into_[j * tags_ + i]) > 0) return false;
    }
    return true;
  }

  void rescale(W* alpha) {
    W mass{};
    for (Index j = 0; j < tags_; ++j) mass = mass + alpha[j];
    is_sound_ &= value_of(mass) >= kLeastMass;
    const W inverse = W{1} / mass;
    for (Index j = 0; j < tags_; ++j) alpha[j] = alpha[j] * inverse;
    include(summary_, mass, along_);
  }

  static double shift_for(const T* scores, Index count) {
    T top = kIsLinear<W> ? -kInfinity<T> : 0;
    for (Index i = 0; kIsLinear<W> && i < count; ++i) top = greater(scores[i], top);
    return top;
  }

  void convert(const T* scores, const T* direction, W* weights) {
    const double shift = shift_for(scores, tags_);
    for (Index j = 0; j < tags_; ++j) {
      weights[j] = weight_of<W>(scores[j], shift, along_, direction ? direction[j] : 0);
    }
    summary_.log_partition += shift;
  }

  double convert_transitions(const T* direction) {
    const double shift = shift_for(batch_.transitions, tags_ * tags_);
    for (Index i = 0, at = 0; i < tags_; ++i) {
      for (Index j = 0; j < tags_; ++j, ++at) {
        into_[j * tags_ + i] =
            weight_of<W>(batch_.transitions[at], shift, along_, direction ? direction[at] : 0);
      }
    }
    return shift;
  }

  const Batch<T>& batch_;
  const Index item_, length_, tags_;
  const Along along_;
  W* const alpha_;
  W* const into_;  // [to, from]
  W total_;
  Summary summary_;  // The shifts and scales so far.
  bool is_sound_ = true;
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::crf
