// One sequence's lattice in log space: slow, and right at any score range. It is what the
// vectorised kernels fall back on.
#pragma once

#include "core/scratch.h"
#include "crf/crf.h"

namespace arcwise::crf {

enum class Paths { best, all };

template <class T>
class LogLattice {
 public:
  // Runs the forward pass over a non-empty item.
  LogLattice(const Batch<T>& batch, Index item, Paths paths, Scratch& scratch);

  Outcome outcome() const { return outcome_; }

  // The best path's score, or log Z. NaN or -inf unless the outcome is ok.
  Total total() const { return total_; }

  // The rest is for an outcome that is ok. Outputs are indexed as for the whole batch.
  void write_best_path(Index* tags) const;
  void write_marginals(T* marginals, double weight, double* transition_counts) const;

 private:
  // The ways into tag j at time t: one from each tag before. t = length stands for the end.
  struct Arrivals {
    const Total* before;
    const T* scores;
    Index step;

    Total operator[](Index i) const { return before[i] + scores[i * step]; }
  };

  Arrivals arrivals(Index t, Index j) const;
  Index best_of(const Arrivals& ways) const;
  Total sum_of(const Arrivals& ways, double negligible, double* shares) const;

  const Batch<T>& batch_;
  const Index item_, length_, tags_;
  Total* forward_;
  Total total_{kNaN<double>};
  Outcome outcome_ = Outcome::invalid_score;
};

}  // namespace arcwise::crf
