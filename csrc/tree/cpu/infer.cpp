#include "tree/cpu/groups.h"
#include "tree/cpu/restrict_row.h"

namespace arcwise::tree {
namespace {

// Tangents are dearer, and have no lanes.
template <class T, class Body>
void share_sums(const Batch<T>& batch, bool has_tangents, const Body& body) {
  const double factor = (has_tangents ? 4 : 1) * (batch.kind.projective ? 2 : 1);
  for_each_group(
      batch, has_tangents ? 0 : kMaxLaneWords,
      [&](double words) { return factor * (700 + words * (200 + words * (6 + words / 10))); },
      [](double words) { return 0.33 + words / 150; }, body);
}

template <class T>
void run_group(const Inference<T>* group, Index count, bool projective) {
  if (group->sentence.arcs.words == 0) return static_cast<void>(*group->summary = {});
  (projective ? ARCWISE_DISPATCH(inside_outside, T) : ARCWISE_DISPATCH(matrix_tree, T))(group,
                                                                                        count);
  for (const Inference<T>* job = group; job < group + count; ++job) {
    if (job->summary->log_partition.is_finite()) continue;
    job->summary->tangent = kNaN<double>;
    const Index words = job->sentence.arcs.words;
    for (Index word = 1; job->out && word <= words; ++word) {
      fill(job->out + word * job->width, words + 1, kNaN<T>);
      job->out[word * job->width + word] = 0;
    }
  }
}

}  // namespace

template <class T>
void infer(const Batch<T>& batch, const Query<T>& query) {
  const Index cells = batch.width * batch.width;
  share_sums(batch, query.mode != TangentMode::none, [&](const Index* items, Index count) {
    Inference<T> group[kMaxLanes];
    for (Index lane = 0; lane < count; ++lane) {
      const Index item = items[lane];
      Inference<T>& job = group[lane];
      job.sentence.arcs = batch[item];
      job.sentence.single_root = batch.kind.single_root;
      job.sentence.mode = query.mode;
      if (query.direction) job.sentence.direction = query.direction + item * cells;
      job.summary = query.summaries + item;
      job.weight = query.weights ? query.weights[item] : 1;
      job.out = query.per_arc && job.weight != 0 ? query.per_arc + item * cells : nullptr;
      job.width = batch.width;
      const bool is_all_live = job.out && batch.lengths[item] + 1 == batch.width;
      if (query.per_arc)
        fill(query.per_arc + item * cells, is_all_live ? batch.width : cells, T(0));
    }
    run_group(group, count, batch.kind.projective);
  });
}

template <class T>
void partial_score(const Batch<T>& batch, const Flag* permitted, CompensatedSum* out) {
  share_sums(batch, false, [&](const Index* items, Index count) {
    Scratch scratch;
    Inference<T> group[kMaxLanes];
    Summary summaries[kMaxLanes];
    const Index size = batch.lengths[items[0]] + 1;
    for (Index lane = 0; lane < count; ++lane) {
      const Arcs<T> arcs = batch[items[lane]];
      T* scores = scratch.take<T>(size * size);
      for (Index word = 1; word <= arcs.words; ++word) {
        const Flag* flags = permitted + (items[lane] * batch.width + word) * batch.width;
        restrict_row(arcs.into(word), flags, arcs.words + 1, scores + word * size);
      }
      group[lane] = {{{scores, size, arcs.words}, batch.kind.single_root}, summaries + lane};
    }
    run_group(group, count, batch.kind.projective);
    for (Index lane = 0; lane < count; ++lane) out[items[lane]] = summaries[lane].log_partition;
  });
}

ARCWISE_INSTANTIATE_FRONT(infer);
ARCWISE_INSTANTIATE_FRONT(partial_score);

}  // namespace arcwise::tree
