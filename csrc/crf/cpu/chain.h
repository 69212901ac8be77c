// One sequence's lattice, over any semiring. For *_simd.cpp only.
//   alpha[t, j] = emission[t, j] × Σ_i alpha[t-1, i] × transition[i, j]
#pragma once

#include "core/interrupt.h"
#include "crf/cpu/backflow.h"
#include "crf/crf.h"

namespace arcwise::crf {
inline namespace ARCWISE_ISA {

// The scores that a batch shares, as weights. Rows are `stride` apart, and padded with zeros.
// Transitions per position are left to each Chain.
template <class W, class T>
struct Transitions {
  Transitions(const Batch<T>& batch, TangentMode mode, const Scores<const T>& direction,
              Scratch& scratch)
      : batch(batch),
        mode(mode),
        direction(direction),
        stride(padded<double>(batch.tags)),
        start(scratch.take<W>(stride)),
        from(scratch.take<W>(batch.tags * stride)),
        into(scratch.filled((batch.tags + 1) * stride, W{})),
        sources(scratch.filled(batch.tags + 1, Sources{0, batch.tags})),
        targets(scratch.filled(batch.tags, Sources{0, batch.tags})) {
    const Index tags = batch.tags;
    end_shifts += convert(batch.start, direction.start, 1, start);
    end_shifts += convert(batch.end, direction.end, 1, into + tags * stride);
    if (batch.per_position) return;
    shift = convert_both_ways(batch.transitions, direction.transitions, from, into);
    find_sources(from, tags, stride, sources);
    find_sources(into, tags, stride, targets);
  }

  // For these weights or a position's own: as [from, to], and as [to, from].
  Table<W> forward(const W* weights) const { return {weights, sources, batch.tags, stride}; }
  Table<W> backward(const W* weights) const { return {weights, targets, batch.tags, stride}; }

  // The same scores in another type, or these weights themselves.
  template <class Other>
  Transitions<Other, T> as(Scratch& scratch) const {
    if constexpr (std::is_same_v<Other, W>) {
      return *this;
    } else {
      return {batch, mode, direction, scratch};
    }
  }

  // Converts rows of `tags` scores, and returns the shift that it took off them.
  double convert(const T* scores, const T* changes, Index rows, W* weights) const {
    const Index tags = batch.tags;
    double top = 0;
    if constexpr (kIsLinear<W>) {
      Vec<T> tops = splat(-kInfinity<T>);
      for_each_vector(scores, rows * tags, padded<T>(rows * tags), -kInfinity<T>,
                      [&](Index, Vec<T> v) { tops = max(v, tops); });
      top = max_across(tops)[0];
    }
    const Weigher<W> weigh(mode);
    for (Index row = 0; row < rows; ++row) {
      for (Index j = 0, at = row * tags; j < tags; j += kLanes<double>, at += kLanes<double>) {
        weigh(load_some_doubles(scores + at, tags - j, -kInfinity<T>) - top,
              changes ? load_some_doubles(changes + at, tags - j, T(0)) : Vec<double>{},
              weights + row * stride + j);
      }
    }
    return top;
  }

  double convert_both_ways(const T* scores, const T* changes, W* rows, W* columns) const {
    const double top = convert(scores, changes, batch.tags, rows);
    constexpr Index kRowsInCache = 16;
    for (Index first = 0; first < batch.tags; first += kRowsInCache) {
      const Index end = min(first + kRowsInCache, batch.tags);
      for (Index j = 0; j < batch.tags; ++j) {
        for (Index i = first; i < end; ++i) columns[j * stride + i] = rows[i * stride + j];
      }
    }
    return top;
  }

  const Batch<T>& batch;
  const TangentMode mode;
  const Scores<const T> direction;
  const Index stride;
  W* const start;
  W* const from;           // [from, to]
  W* const into;           // [to or end, from]
  Sources* const sources;  // [to or end]
  Sources* const targets;  // [from]
  double shift = 0;        // Of each transition.
  CompensatedSum end_shifts;
};

template <class W, class T>
class Chain {
 public:
  // Runs the forward pass over a non-empty item with valid scores.
  Chain(const Transitions<W, T>& transitions, Index item, bool goes_backward, Scratch& scratch)
      : transitions_(transitions),
        batch_(transitions.batch),
        item_(item),
        length_(batch_.lengths[item]),
        tags_(batch_.tags),
        stride_(transitions.stride),
        mode_(transitions.mode),
        arrived_stride_(goes_backward ? stride_ : 0),
        alpha_(scratch.take<W>(length_ * stride_)),
        arrived_(scratch.take<W>(stride_ + length_ * arrived_stride_)),
        lost_(scratch.take<W>(2 * stride_)),
        own_(batch_.per_position ? scratch.filled(length_ * tags_ * stride_, W{}) : nullptr),
        summary_{transitions.end_shifts} {
    const T* changes = transitions.direction.emissions;
    for (Index t = 0; t < length_; ++t) {
      const Index first = batch_.word(item, t) * tags_;
      summary_.log_partition += transitions.convert(
          batch_.emission(item, t), changes ? changes + first : nullptr, 1, alpha_ + t * stride_);
    }
    W* from = own_ ? scratch.take<W>(tags_ * stride_) : transitions.from;
    absorb(transitions.start, alpha_);
    for (Index t = 1; t < length_ && is_sound_; ++t) {
      W *alpha = alpha_ + t * stride_, *arrived = arrived_ + t * arrived_stride_;
      double shift = transitions.shift;
      if (own_) {
        changes = transitions.direction.transitions;
        if (changes) changes += batch_.word(item, t) * tags_ * tags_;
        shift = transitions.convert_both_ways(batch_.transitions_into(item, t), changes, from,
                                              own_ + t * tags_ * stride_);
      }
      check_interrupt(cycles_per_word());
      multiply_row(alpha - stride_, transitions.forward(from), arrived);
      if constexpr (kIsLinear<W>) {
        if (has_loss_ || !outweighs_loss(t, arrived, alpha))
          follow_loss(transitions.forward(from), alpha);
      }
      summary_.log_partition += shift;
      absorb(arrived, alpha);
    }
    total_ = sum(arrivals(length_, tags_));
    if constexpr (kIsLinear<W>) {
      is_sound_ &= value_of(total_) >= kMinMass;
      if (has_loss_) is_sound_ &= scale_loss() < kHarmless * value_of(total_);
    }
    if constexpr (std::is_same_v<W, Extended>) is_sound_ = total_.is_exact();
  }

  // False if the type may have lost mass that matters.
  bool is_sound() const { return is_sound_; }
  W total() const { return total_; }

  Summary summary() const {
    Summary summary = summary_;
    include(summary, total_ * scales_, mode_);
    return summary;
  }

  // p(y[t-1] = i) = Σ_j p(y[t] = j) p(y[t-1] = i | y[t] = j). Writes the item's live rows. Unless
  // `counts` is null, it adds the weighted transition counts: to [from, to], or to the batch's
  // [size, width, from, to] if per position.
  template <class Count>
  void backward(T* per_word, Count* counts, double weight) const {
    Scratch scratch;
    Backflow<W> flows(tags_, stride_, transitions_.sources, counts != nullptr, scratch);
    Flow<W>* here = scratch.filled(stride_ + kSlack, Flow<W>{});
    Flow<W>* before = scratch.filled(stride_ + kSlack, Flow<W>{});
    const auto add_counts = [&](Index t, Count* to) {
      flows.drain(transitions_.backward(into(t, 0)), [&](Index i, Index j, Flow<W> flow) {
        to[i * tags_ + j] += static_cast<Count>(weight * count_of(flow, mode_));
      });
    };
    distribute(arrivals(length_, tags_), Flow<W>{1}, here, before);
    for (Index t = length_ - 1;; --t) {
      T* row = per_word + batch_.word(item_, t) * tags_;
      for (Index i = 0; i < tags_; ++i) row[i] = static_cast<T>(marginal_of(here[i], mode_));
      if (t == 0) break;
      check_interrupt(2 * cycles_per_word());
      flows.step(here, alpha_ + (t - 1) * stride_, transitions_.backward(into(t, 0)),
                 arrived_ + t * arrived_stride_, before);
      std::swap(here, before);
      if (counts && own_) add_counts(t, counts + batch_.word(item_, t) * tags_ * tags_);
    }
    if (counts && !own_) add_counts(0, counts);
  }

  // p(y[t-1] = i | y[t] = j) as a function of i, where the end counts as one more tag.
  auto probabilities_before(Index t, Index j) const {
    return [alpha = alpha_ + (t - 1) * stride_, moves = into(t, j),
            total = sum(arrivals(t, j))](Index i) {
      const W term = alpha[i] * moves[i];
      return is_zero(term) ? 0 : ratio(term, total);
    };
  }

  Index nodes() const { return length_ * (tags_ + 1); }
  Index max_choices() const { return length_; }

  // Chooses each tag, from the last to the first. `tags` is one row of the batch's width.
  template <class Choose>
  void walk(Choose&& choose, Index* tags) const {
    for (Index t = length_, tag = tags_; t > 0; --t) {
      tag = transitions_.sources[tag].begin +
            choose((t - 1) * (tags_ + 1) + tag, [&] { return arrivals(t, tag); });
      tags[batch_.position(item_, t - 1)] = tag;
    }
  }

 private:
  // Underflow loses less than 1e-300 of a scaled row. That is nothing beside masses of this size,
  // even after division by another.
  static constexpr double kMinMass = 1e-135;
  // A step loses far less than kMaxStepLoss of a weight, while a row's lost mass is below kMaxLoss.
  // The slack keeps every weight that matters near kMinMass or above, with room for its tangent.
  static constexpr double kMaxStepLoss = 1e-165, kMaxLoss = 1e30;
  static constexpr double kHarmless = 1e-25;  // As a share of Z.

  // The end counts as one more tag.
  const W* into(Index t, Index j) const {
    return (own_ && j < tags_ ? own_ + t * tags_ * stride_ : transitions_.into) + j * stride_;
  }
  Terms<W> arrivals(Index t, Index j) const {
    const auto [begin, end] = transitions_.sources[j];
    return {alpha_ + (t - 1) * stride_ + begin, into(t, j) + begin, end - begin};
  }

  double cycles_per_word() const {
    return static_cast<double>(100 + tags_ * tags_ * (Pack<W>::kSize > 1 ? 1 : 32));
  }

  // Whether so much reached every tag that what underflow took can never matter.
  bool outweighs_loss(Index t, const W* arrived, const W* emissions) const {
    for (Index j = 0; j < tags_; ++j) {
      if (value_of(arrived[j]) < kMinMass && value_of(emissions[j]) > 0) [[unlikely]] {
        if (!is_unreachable(into(t, j))) return false;
      }
    }
    return true;
  }

  // Otherwise a bound on the lost mass goes through the rest of the lattice beside alpha.
  void follow_loss(const Table<W>& table, const W* emissions) {
    scale_loss();
    multiply_row(lost_, table, lost_ + stride_);
    multiply_elements(lost_ + stride_, emissions, tags_, lost_);
    has_loss_ = true;
  }

  // Adds the last step's own, and scales it as that step's alpha was. Returns the sum.
  double scale_loss() {
    const double inverse = 1 / last_mass_;
    double total = 0;
    for (Index j = 0; j < tags_; ++j) {
      const double lost = ((has_loss_ ? value_of(lost_[j]) : 0) + kMaxStepLoss) * inverse;
      lost_[j] = W{lost};
      total += lost;
    }
    is_sound_ &= total < kMaxLoss;
    return total;
  }

  bool is_unreachable(const W* transitions) const {
    for (Index i = 0; i < tags_; ++i) {
      if (value_of(transitions[i]) > 0) return false;
    }
    return true;
  }

  // Multiplies a word's emissions by what arrived. A linear type rescales them to sum to 1.
  void absorb(const W* arrived, W* alpha) {
    using P = Pack<W>;
    [[maybe_unused]] const P masses = multiply_elements(arrived, alpha, tags_, alpha);
    if constexpr (kIsLinear<W>) {
      W parts[P::kSize], mass{};
      masses.write(parts);
      for (const W& part : parts) mass = mass + part;
      is_sound_ &= (last_mass_ = value_of(mass)) >= kMinMass;
      const P inverse = P::of(W{1} / mass);
      for (Index j = 0; j < tags_; j += P::kSize) (inverse * P::at(alpha + j)).write(alpha + j);
      // One logarithm serves several words.
      scales_ = scales_ * mass;
      if (value_of(scales_) > 1e-10 && value_of(scales_) < 1e10) return;
      include(summary_, scales_, mode_);
      scales_ = W{1};
    }
  }

  const Transitions<W, T> transitions_;
  const Batch<T>& batch_;
  const Index item_, length_, tags_, stride_;
  const TangentMode mode_;
  const Index arrived_stride_;  // 0 unless the way back needs every row.
  W *const alpha_, *const arrived_;
  W* const lost_;
  W* const own_;  // [position, to, from]; null if the transitions are shared.
  W total_;
  Summary summary_;      // The shifts and scales so far.
  W scales_ = one<W>();  // Those that it does not hold yet.
  double last_mass_ = 1;
  bool is_sound_ = true, has_loss_ = false;
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::crf
