#include "crf/log_lattice.h"

#include <cmath>
#include <utility>

namespace arcwise::crf {
namespace {

// A term this far below the best, even kMaxTags times over, leaves a double unchanged.
constexpr double kLostInSum = -46;

template <class T>
bool has_valid_scores(const Batch<T>& batch, Index item) {
  return all_below(batch.transitions, batch.tags * batch.tags, kInfinity<T>) &&
         all_below(batch.start, batch.tags, kInfinity<T>) &&
         all_below(batch.end, batch.tags, kInfinity<T>) &&
         batch.emissions_below(item, kInfinity<T>);
}

}  // namespace

// forward[t, j] = emissions[t, j] + ⊕_i (forward[t-1, i] + transitions[i, j])
template <class T>
LogLattice<T>::LogLattice(const Batch<T>& batch, Index item, Paths paths, Scratch& scratch)
    : batch_(batch), item_(item), length_(batch.lengths[item]), tags_(batch.tags) {
  if (!has_valid_scores(batch, item)) return;
  forward_ = scratch.take<Total>(length_ * tags_);
  double* shares = scratch.take<double>(tags_);
  const auto combine = [&](const Arrivals& ways) {
    return paths == Paths::best ? ways[best_of(ways)] : sum_of(ways, kLostInSum, shares);
  };
  for (Index t = 0; t < length_; ++t) {
    const T* emission = batch.emission(item, t);
    for (Index j = 0; j < tags_; ++j) {
      Total& here = forward_[t * tags_ + j] = Total(emission[j]);
      if (here.is_finite()) here += t == 0 ? Total(batch.start[j]) : combine(arrivals(t, j));
    }
  }
  total_ = combine(arrivals(length_, 0));
  outcome_ = total_.is_finite() ? Outcome::ok : Outcome::no_structure;
}

template <class T>
auto LogLattice<T>::arrivals(Index t, Index j) const -> Arrivals {
  const Total* before = forward_ + (t - 1) * tags_;
  if (t == length_) return {before, batch_.end, 1};
  return {before, batch_.transitions + j, tags_};
}

template <class T>
Index LogLattice<T>::best_of(const Arrivals& ways) const {
  Index best = 0;
  Total top = ways[0];
  for (Index i = 1; i < tags_; ++i) {
    const Total way = ways[i];
    if (way - top > 0) {
      best = i;
      top = way;
    }
  }
  return best;
}

// The log of the sum. If that is finite, `shares` gets each way's part in it.
template <class T>
Total LogLattice<T>::sum_of(const Arrivals& ways, double negligible, double* shares) const {
  const Total top = ways[best_of(ways)];
  if (!top.is_finite()) return top;
  double sum = 0;
  for (Index i = 0; i < tags_; ++i) {
    const double gap = ways[i] - top;
    sum += shares[i] = gap < negligible ? 0 : gap >= 0 ? 1 : std::exp(gap);
  }
  if (sum == 1) return top;
  for (Index i = 0; i < tags_; ++i) shares[i] /= sum;
  return top + std::log(sum);
}

template <class T>
void LogLattice<T>::write_best_path(Index* tags) const {
  for (Index t = length_, tag = 0; t > 0; --t) {
    tags[batch_.word(item_, t - 1)] = tag = best_of(arrivals(t, tag));
  }
}

// p(y_t-1 = i) = Σ_j p(y_t = j) p(y_t-1 = i | y_t = j). Each factor is a distribution, so no
// difference of large logarithms is ever taken.
template <class T>
void LogLattice<T>::write_marginals(T* marginals, double weight, double* transition_counts) const {
  const double negligible = std::log(std::numeric_limits<T>::min());
  Scratch scratch;
  double* shares = scratch.take<double>(tags_);
  double* before = scratch.take<double>(tags_);
  double* here = scratch.filled(tags_, 0.0);
  here[0] = 1;
  for (Index t = length_; t > 0; --t) {
    fill(before, tags_, 0.0);
    for (Index j = 0; j < tags_; ++j) {
      if (here[j] == 0) continue;
      sum_of(arrivals(t, j), negligible, shares);
      for (Index i = 0; i < tags_; ++i) before[i] += here[j] * shares[i];
      if (!transition_counts || t == length_) continue;
      for (Index i = 0; i < tags_; ++i) {
        transition_counts[i * tags_ + j] += weight * here[j] * shares[i];
      }
    }
    T* row = marginals + batch_.word(item_, t - 1) * tags_;
    for (Index i = 0; i < tags_; ++i) row[i] = static_cast<T>(lesser(before[i], 1.0));
    std::swap(before, here);
  }
}

template class LogLattice<float>;
template class LogLattice<double>;

}  // namespace arcwise::crf
