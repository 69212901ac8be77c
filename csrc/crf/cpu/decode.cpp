#include "core/parallel.h"
#include "crf/cpu/windows.h"

namespace arcwise::crf {
namespace {

template <class T, class Body>
void share_items(const Batch<T>& batch, Items items, Index walks, const Body& body) {
  if (items.count == 0) return;
  const double cycles = static_cast<double>(words_of(batch.lengths, items) * batch.tags) *
                        static_cast<double>(10 + batch.tags / 4 + 4 * walks);
  parallel_ranges(items.count, cycles,
                  [&](Index begin, Index end) { body(Items{items.first + begin, end - begin}); });
}

template <class T, class Body>
void share_all_items(const Batch<T>& batch, Index walks, const Body& body) {
  Scratch scratch;
  share_items(batch, marked(scratch.filled(batch.size, true), batch.size, scratch), walks, body);
}

}  // namespace

template <class T>
void decode(const Batch<T>& batch, const Structures<T>& out) {
  const auto clear = [&](Index item) {
    fill<Index>(out.values + item * batch.width, batch.width, -1);
  };
  const auto score = [&](Index item) {
    out.scores[item] =
        static_cast<T>(path_score(batch, item, out.values + item * batch.width).value());
  };
  Scratch shared;
  bool* pending = shared.take<bool>(batch.size);
  for (Index item = 0; item < batch.size; ++item) {
    out.outcomes[item] = Outcome::ok;
    out.scores[item] = 0;
    pending[item] = batch.lengths[item] > 0;
    if (batch.lengths[item] < batch.width) clear(item);
  }
  const ViterbiTables<T> tables =
      batch.per_position ? ViterbiTables<T>{} : ARCWISE_DISPATCH(viterbi_tables, T)(batch, shared);
  if (tables.valid) {
    const auto viterbi = ARCWISE_DISPATCH(viterbi_group, T);
    // Seams that agree in every bit give the very path that one window would.
    run_in_windows(
        batch, tables.plan, 1, T(0), 0, pending,
        [&](const Group& group, const Report<T>& report, double*) {
          viterbi(batch, tables, group, out.values, report);
        },
        [&](Index item, CompensatedSum, const double*) { score(item); });
    const Schedule schedule(batch.lengths, marked(pending, batch.size, shared), tables.plan,
                            shared);
    parallel_for(schedule.groups(), schedule.cycles_per_pass(), [&](Index index) {
      Scratch scratch;
      const Group group = schedule.group(index, batch, scratch);
      const Report<T> report{scratch.take<bool>(group.count)};
      viterbi(batch, tables, group, out.values, report);
      for (Index w = 0; w < group.count; ++w) {
        pending[group.windows[w].item] = report.redo[w];
        if (!report.redo[w]) score(group.windows[w].item);
      }
    });
  }
  const auto rank = ARCWISE_DISPATCH(rank_items, T);
  share_items(batch, marked(pending, batch.size, shared), 1,
              [&](Items items) { rank(batch, items, out); });
}

template <class T>
void top_k(const Batch<T>& batch, const Structures<T>& out) {
  const auto rank = ARCWISE_DISPATCH(rank_items, T);
  share_all_items(batch, out.count, [&](Items items) { rank(batch, items, out); });
}

template <class T>
void sample(const Batch<T>& batch, std::uint64_t seed, const Structures<T>& out) {
  const auto draw = ARCWISE_DISPATCH(sample_items, T);
  share_all_items(batch, out.count, [&](Items items) { draw(batch, items, seed, out); });
}

ARCWISE_INSTANTIATE_FRONT(decode);
ARCWISE_INSTANTIATE_FRONT(top_k);
ARCWISE_INSTANTIATE_FRONT(sample);

}  // namespace arcwise::crf
