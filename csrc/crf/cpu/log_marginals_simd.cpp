// Logarithms of marginals, exact however small these are, by forward-backward:
//   alpha[t, j] = x[t, j] × Σ_i alpha[t-1, i] × M[i, j]
//   beta[t-1, i] = Σ_j M[i, j] × onward[t, j]            onward[t, j] = x[t, j] × beta[t, j]
//   marginal[t, j] ∝ alpha[t, j] × beta[t, j]
// The gradient goes back through both recurrences. Each step shares it among the terms of a sum,
// by their weights, so it never divides by a marginal.
#include "core/any_range.h"
#include "crf/cpu/chain.h"
#include "crf/cpu/log_marginals.h"

namespace arcwise::crf {
namespace {

// A product of four linear weights of this size does not underflow. So if no weight is smaller,
// each zero means that no path is permitted there.
constexpr double kMinWeight = 1e-75;

template <class T>
bool is_any_lost(const T* scores, const Real* weights, Index rows, Index tags, Index stride) {
  Mask<double> lost{};
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < tags; j += kLanes<double>) {
      const Vec<double> given = load_some_doubles(scores + i * tags + j, tags - j, -kInfinity<T>);
      lost |= (load(weights + i * stride + j) < kMinWeight) & (given > -kInfinity<double>);
    }
  }
  return !all(~lost);
}

template <class W, class T>
class BothWays {
 public:
  // Runs both passes over a non-empty item with valid scores.
  BothWays(const Transitions<W, T>& shared, Index item, bool has_gradient, Scratch& scratch)
      : shared_(shared),
        batch_(shared.batch),
        item_(item),
        length_(batch_.lengths[item]),
        tags_(batch_.tags),
        stride_(shared.stride),
        table_size_(batch_.per_position ? tags_ * stride_ : 0),
        arrived_stride_(has_gradient ? stride_ : 0),
        from_(table_size_ ? scratch.take<W>(length_ * table_size_) : shared.from),
        into_(table_size_ ? scratch.filled(length_ * table_size_, W{}) : shared.into),
        arrived_(scratch.take<W>(stride_ + length_ * arrived_stride_)),
        alpha_(scratch.filled(length_ * stride_, W{})),
        beta_(scratch.filled(length_ * stride_, W{})),
        onward_(scratch.take<W>(length_ * stride_)) {
    for (Index t = 0; t < length_; ++t) {
      shared.convert(batch_.emission(item, t), nullptr, 1, onward(t));
      check(batch_.emission(item, t), onward(t), 1);
      if (t == 0 || !table_size_) continue;
      W* const own = from_ + t * table_size_;
      shared.convert_both_ways(batch_.transitions_into(item, t), nullptr, own,
                               into_ + t * table_size_);
      check(batch_.transitions_into(item, t), own, tags_);
    }
    for (Index t = 0; t < length_ && is_sound_; ++t) {
      allow_interrupt();
      if (t > 0) multiply_row(alpha(t - 1), from(t), arrived(t));
      absorb(t > 0 ? arrived(t) : shared.start, onward(t), alpha(t));
    }
    copy(shared.into + tags_ * stride_, tags_, beta(length_ - 1));
    for (Index t = length_ - 1; t >= 0 && is_sound_; --t) {
      allow_interrupt();
      absorb(onward(t), beta(t), onward(t));
      if (t > 0) multiply_row(onward(t), into(t), beta(t - 1));
    }
    if constexpr (std::is_same_v<W, Extended>) is_sound_ = sum(paths_through(0)).is_exact();
  }

  bool is_sound() const { return is_sound_; }
  bool has_paths() const { return !is_zero(sum(paths_through(0))); }

  void write(T* out) const {
    for (Index t = 0; t < length_; ++t) {
      const Terms<W> paths = paths_through(t);
      const W total = sum(paths);
      T* row = out + batch_.word(item_, t) * tags_;
      if constexpr (kIsLinear<W>) {
        for (Index j = 0; j < tags_; j += kLanes<double>) {
          const Vec<double> shares = load(paths.a + j) * load(paths.b + j) / total;
          const Vec<double> logs = shares > 0 ? log(shares) : splat(-kInfinity<double>);
          const Vec<double> capped = min(logs, Vec<double>{});
          for (int i = 0; i < kLanes<double> && j + i < tags_; ++i) row[j + i] = T(capped[i]);
        }
      } else {
        for (Index j = 0; j < tags_; ++j) {
          if (!is_zero(paths[j])) row[j] = static_cast<T>(min(0.0, paths[j].log_over(total)));
        }
      }
    }
  }

  // Whether the gradient is right too. How it divides among rounded scores' paths would not be.
  bool is_sound_for(const T* upstream) const {
    if constexpr (std::is_same_v<W, Extended>) {
      for (Index t = 0; t < length_; ++t) {
        const T* given = upstream + batch_.word(item_, t) * tags_;
        for (Index j = 0; j < tags_; ++j) {
          if (given[j] != 0 && !paths_through(t)[j].is_exact()) return false;
        }
      }
    }
    return true;
  }

  void add_gradient(const LogMarginalsQuery<T>& query) const {
    Scratch scratch;
    const double* seeds = seeds_of(query.upstream, scratch);
    add_flows<true>(query, seeds);
    add_flows<false>(query, seeds);
  }

 private:
  // Into position t: as [from, to], and as [to, from].
  Table<W> from(Index t) const { return shared_.forward(from_ + t * table_size_); }
  Table<W> into(Index t) const { return shared_.backward(into_ + t * table_size_); }
  W* arrived(Index t) const { return arrived_ + t * arrived_stride_; }
  W* alpha(Index t) const { return alpha_ + t * stride_; }
  W* beta(Index t) const { return beta_ + t * stride_; }
  W* onward(Index t) const { return onward_ + t * stride_; }  // At first x.
  Terms<W> paths_through(Index t) const { return {alpha(t), beta(t), tags_}; }

  void allow_interrupt() const {
    check_interrupt(static_cast<double>(100 + tags_ * tags_ * (kIsLinear<W> ? 1 : 32)));
  }

  void check(const T* scores, const W* weights, Index rows) {
    if constexpr (kIsLinear<W>) is_sound_ &= !is_any_lost(scores, weights, rows, tags_, stride_);
  }

  // row = a ∘ b. A linear row is rescaled to sum to 1.
  void absorb(const W* a, const W* b, W* row) {
    using P = Pack<W>;
    [[maybe_unused]] const P masses = multiply_elements(a, b, tags_, row);
    if constexpr (kIsLinear<W>) {
      const Vec<double> mass = sum_across(masses.weights), scale = mass > 0 ? 1 / mass : mass;
      Mask<double> small{};
      for (Index j = 0; j < tags_; j += P::kSize) {
        const Vec<double> scaled = load(row + j) * scale;
        store(row + j, scaled);
        small |= (scaled > 0) & (scaled < kMinWeight);
      }
      is_sound_ &= all(~small);
    }
  }

  // The gradient of each log(alpha × beta), through the normalisation of its own position.
  const double* seeds_of(const T* upstream, Scratch& scratch) const {
    double* seeds = scratch.take<double>(length_ * tags_);
    for (Index t = 0; t < length_; ++t) {
      const Terms<W> paths = paths_through(t);
      const W total = sum(paths);
      const T* given = upstream + batch_.word(item_, t) * tags_;
      double all = 0;
      for (Index j = 0; j < tags_; ++j) all += is_zero(paths[j]) ? 0 : given[j];
      for (Index j = 0; j < tags_; ++j) {
        seeds[t * tags_ + j] = is_zero(paths[j]) ? 0 : given[j] - all * ratio(paths[j], total);
      }
    }
    return seeds;
  }

  // Back through one of the two recurrences.
  template <bool of_alpha>
  void add_flows(const LogMarginalsQuery<T>& query, const double* seeds) const {
    Scratch scratch;
    Backflow<W> flows(tags_, stride_, of_alpha ? shared_.sources : shared_.targets, true, scratch);
    Flow<W>* here = scratch.filled(stride_, Flow<W>{});
    Flow<W>* next = scratch.filled(stride_ + kSlack, Flow<W>{});
    const auto transposed = [&](Index t) { return of_alpha ? into(t) : from(t); };
    const auto add_counts = [&]<class Count>(Index t, Count* counts) {
      flows.drain(transposed(t), [&](Index i, Index j, Flow<W> flow) {
        counts[of_alpha ? i * tags_ + j : j * tags_ + i] += static_cast<Count>(value_of(flow));
      });
    };
    for (Index step = 0; step < length_; ++step) {
      const Index t = of_alpha ? length_ - 1 - step : step, edge = of_alpha ? t : t + 1;
      T* of_word = query.of_emissions + batch_.word(item_, t) * tags_;
      for (Index j = 0; j < tags_; ++j) {
        here[j] = next[j] + Flow<W>{seeds[t * tags_ + j]};
        of_word[j] += static_cast<T>(value_of(of_alpha ? here[j] : next[j]));
      }
      if (step + 1 == length_) break;
      allow_interrupt();
      flows.step(here, of_alpha ? alpha(t - 1) : onward(t + 1), transposed(edge),
                 of_alpha ? arrived(t) : beta(t), next);
      if (!table_size_) continue;
      add_counts(edge, query.of_own_transitions + batch_.word(item_, edge) * tags_ * tags_);
    }
    if (!table_size_) add_counts(0, query.of_transitions);
    double* of_edge = of_alpha ? query.of_start : query.of_end;
    for (Index j = 0; j < tags_; ++j) of_edge[j] += value_of(here[j]);
  }

  const Transitions<W, T> shared_;
  const Batch<T>& batch_;
  const Index item_, length_, tags_, stride_, table_size_;
  const Index arrived_stride_;  // 0 unless the gradient needs every row.
  W *const from_, *const into_, *const arrived_, *const alpha_, *const beta_, *const onward_;
  bool is_sound_ = true;
};

template <class T>
bool has_valid_scores(const Batch<T>& batch, Index item) {
  const Index tags = batch.tags;
  for (Index t = 0; t < batch.lengths[item]; ++t) {
    if (!all_below(batch.emission(item, t), tags, kInfinity<T>)) return false;
    const bool has_own = t > 0 && batch.per_position;
    if (has_own && !all_below(batch.transitions_into(item, t), tags * tags, kInfinity<T>))
      return false;
  }
  return true;
}

template <class T>
bool has_upstream(const Batch<T>& batch, Index item, const T* upstream) {
  for (Index t = 0; t < batch.lengths[item]; ++t) {
    const T* row = upstream + batch.word(item, t) * batch.tags;
    for (Index j = 0; j < batch.tags; ++j) {
      if (row[j] != 0) return true;
    }
  }
  return false;
}

// For an item that has no distribution.
template <class T>
void spoil(const Batch<T>& batch, Index item, const LogMarginalsQuery<T>& query) {
  const Index tags = batch.tags, square = tags * tags;
  batch.fill_live(query.values ? query.values : query.of_emissions, item, kNaN<T>);
  if (query.values) return;
  fill(query.of_start, tags, kNaN<double>);
  fill(query.of_end, tags, kNaN<double>);
  fill(query.of_transitions, square, kNaN<double>);
  for (Index t = 1; batch.per_position && t < batch.lengths[item]; ++t) {
    fill(query.of_own_transitions + batch.word(item, t) * square, square, kNaN<T>);
  }
}

}  // namespace

template <Isa, class T>
void log_marginals_of(const Batch<T>& batch, Index begin, Index end,
                      const LogMarginalsQuery<T>& query) {
  Scratch outer;
  const Transitions<Real, T> linear(batch, TangentMode::none, {}, outer);
  const Index tags = batch.tags, stride = linear.stride;
  bool are_valid = true, are_linear = true;
  const auto inspect = [&](const T* scores, const Real* weights, Index rows) {
    are_valid &= all_below(scores, rows * tags, kInfinity<T>);
    are_linear &= !is_any_lost(scores, weights, rows, tags, stride);
  };
  inspect(batch.start, linear.start, 1);
  inspect(batch.end, linear.into + tags * stride, 1);
  inspect(batch.transitions, linear.from, batch.per_position ? 0 : tags);

  for (Index item = begin; item < end; ++item) {
    if (batch.lengths[item] == 0) continue;
    if (!query.values && !has_upstream(batch, item, query.upstream)) continue;
    if (!are_valid || !has_valid_scores(batch, item)) {
      spoil(batch, item, query);
      continue;
    }
    in_any_range<Real>(TangentMode::none, [&]<class W>(W) {
      if (kIsLinear<W> && !are_linear) return false;
      Scratch scratch;
      const BothWays<W, T> chain(linear.template as<W>(scratch), item, !query.values, scratch);
      if (!chain.is_sound()) return false;
      if (!chain.has_paths()) {
        spoil(batch, item, query);
      } else if (query.values) {
        chain.write(query.values);
      } else {
        if (!chain.is_sound_for(query.upstream)) return false;
        chain.add_gradient(query);
      }
      return true;
    });
  }
}

ARCWISE_INSTANTIATE(log_marginals_of);

}  // namespace arcwise::crf
