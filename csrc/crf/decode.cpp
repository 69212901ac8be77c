#include "core/parallel.h"
#include "crf/schedule.h"

namespace arcwise::crf {
namespace {

template <class T>
void rank_one(const Batch<T>& batch, Index item, const Structures<T>& out) {
  out.fill_item(item, batch.lengths[item] == 0, [&](Index* tags, T* scores) {
    return ARCWISE_DISPATCH(rank_item, T)(batch, item, out.count, tags, scores);
  });
}

template <class T, class Body>
void for_each_item(const Batch<T>& batch, Index walks, const Body& body) {
  const double cycles = batch.cells() * static_cast<double>(20 + batch.tags + 4 * walks);
  parallel_for(batch.size, cycles, body);
}

}  // namespace

template <class T>
void decode(const Batch<T>& batch, const Structures<T>& out) {
  for (Index item = 0; item < batch.size; ++item) {
    out.outcomes[item] = Outcome::ok;
    if (batch.lengths[item] == 0) rank_one(batch, item, out);
  }
  Scratch shared;
  const Schedule schedule(batch.lengths, batch.size, batch.tags, shared);
  const ViterbiTables<T> tables = ARCWISE_DISPATCH(viterbi_tables, T)(batch, shared);
  const auto viterbi = ARCWISE_DISPATCH(viterbi_group, T);
  parallel_for(schedule.groups(), schedule.cycles_per_pass(), [&](Index index) {
    Scratch scratch;
    const Group group = schedule.group(index, batch, scratch);
    bool* redo = scratch.filled(group.size, true);
    for (Index m = 0; m < group.size; ++m) {
      fill<Index>(out.values + group.items[m] * batch.width, batch.width, -1);
    }
    if (tables.valid) viterbi(batch, tables, group, out.values, redo);
    for (Index m = 0; m < group.size; ++m) {
      const Index item = group.items[m];
      if (redo[m]) {
        rank_one(batch, item, out);
      } else {
        out.scores[item] =
            static_cast<T>(path_score(batch, item, out.values + item * batch.width).value());
      }
    }
  });
}

template <class T>
void top_k(const Batch<T>& batch, const Structures<T>& out) {
  for_each_item(batch, out.count, [&](Index item) { rank_one(batch, item, out); });
}

template <class T>
void sample(const Batch<T>& batch, std::uint64_t seed, const Structures<T>& out) {
  for_each_item(batch, out.count, [&](Index item) {
    out.fill_item(item, batch.lengths[item] == 0, [&](Index* tags, T*) {
      return ARCWISE_DISPATCH(sample_item, T)(batch, {seed, item, out.count}, tags);
    });
  });
}

ARCWISE_INSTANTIATE_FRONT(decode);
ARCWISE_INSTANTIATE_FRONT(top_k);
ARCWISE_INSTANTIATE_FRONT(sample);

}  // namespace arcwise::crf
