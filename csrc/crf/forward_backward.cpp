#include "core/parallel.h"
#include "crf/counts.h"
#include "crf/log_lattice.h"
#include "crf/schedule.h"

namespace arcwise::crf {
namespace {

template <class T>
void redo_in_log_space(const Batch<T>& batch, Index item, const Expectations<T>& out, double weight,
                       double* transition_counts) {
  Scratch scratch;
  const LogLattice<T> lattice(batch, item, Paths::all, scratch);
  out.log_partition[item] = lattice.total();
  if (!out.marginals) return;
  if (lattice.outcome() == Outcome::ok) {
    return lattice.write_marginals(out.marginals, weight, transition_counts);
  }
  batch.fill_live(out.marginals, item, kNaN<T>);
  if (transition_counts) fill(transition_counts, batch.tags * batch.tags, kNaN<double>);
}

}  // namespace

template <class T>
void forward_backward(const Batch<T>& batch, const Expectations<T>& out) {
  for (Index item = 0; item < batch.size; ++item) {
    if (batch.lengths[item] > 0) continue;
    out.log_partition[item] = Total();
    if (out.marginals) batch.clear_padding(out.marginals, item);
  }
  Scratch shared;
  const Schedule schedule(batch.lengths, batch.size, batch.tags, shared);
  const Tables<T> tables =
      ARCWISE_DISPATCH(exponential_tables, T)(batch, out.marginals != nullptr, shared);
  const auto run = ARCWISE_DISPATCH(forward_backward_group, T);

  const auto run_group = [&](Index index, const Counts* counts) {
    Scratch scratch;
    const Group group = schedule.group(index, batch, scratch);
    bool* redo = scratch.filled(group.size, true);
    double* transition_counts = counts ? counts->transitions() : nullptr;
    for (Index m = 0; out.marginals && m < group.size; ++m) {
      batch.clear_padding(out.marginals, group.items[m]);
    }
    if (tables.in_range) run(batch, tables, group, out, transition_counts, redo);
    for (Index m = 0; m < group.size; ++m) {
      const Index item = group.items[m];
      const double weight = out.weights ? out.weights[item] : 1;
      if (redo[m])
        redo_in_log_space(batch, item, out, weight, weight ? transition_counts : nullptr);
      if (counts && weight != 0) counts->add_ends(batch, item, out.marginals, weight);
    }
  };
  const double cycles = schedule.cycles_per_pass() * (out.marginals ? 3 : 1);
  if (out.transitions) {
    sum_counts(schedule.groups(), cycles, batch.tags, out.transitions, out.start, out.end,
               [&](Index index, const Counts& counts) { run_group(index, &counts); });
  } else {
    parallel_for(schedule.groups(), cycles, [&](Index index) { run_group(index, nullptr); });
  }
}

ARCWISE_INSTANTIATE_FRONT(forward_backward);

}  // namespace arcwise::crf
