#include "core/parallel.h"
#include "crf/log_lattice.h"
#include "crf/schedule.h"

namespace arcwise::crf {
namespace {

template <class T>
Outcome decode_in_log_space(const Batch<T>& batch, Index item, Index* tags, T* scores) {
  Scratch scratch;
  const LogLattice<T> lattice(batch, item, Paths::best, scratch);
  if (lattice.outcome() == Outcome::ok) {
    lattice.write_best_path(tags);
    scores[item] = static_cast<T>(lattice.total().value());
  } else {
    fill<Index>(tags + item * batch.width, batch.width, -1);
    scores[item] = kNaN<T>;
  }
  return lattice.outcome();
}

}  // namespace

template <class T>
void viterbi(const Batch<T>& batch, Index* tags, T* scores, Outcome* outcomes) {
  const auto clear = [&](Index item) { fill<Index>(tags + item * batch.width, batch.width, -1); };
  for (Index item = 0; item < batch.size; ++item) {
    if (batch.lengths[item] == 0) clear(item);
  }
  fill<T>(scores, batch.size, 0);
  fill(outcomes, batch.size, Outcome::ok);

  Scratch shared;
  const Schedule schedule(batch.lengths, batch.size, batch.tags, shared);
  const ViterbiTables<T> tables = ARCWISE_DISPATCH(viterbi_tables, T)(batch, shared);
  const auto decode = ARCWISE_DISPATCH(viterbi_group, T);
  parallel_for(schedule.groups(), schedule.cycles_per_pass(), [&](Index index) {
    Scratch scratch;
    const Group group = schedule.group(index, batch, scratch);
    bool* redo = scratch.filled(group.size, true);
    for (Index m = 0; m < group.size; ++m) clear(group.items[m]);
    if (tables.in_range) decode(batch, tables, group, tags, scores, redo);
    for (Index m = 0; m < group.size; ++m) {
      const Index item = group.items[m];
      if (redo[m]) outcomes[item] = decode_in_log_space(batch, item, tags, scores);
    }
  });
}

ARCWISE_INSTANTIATE_FRONT(viterbi);

}  // namespace arcwise::crf
