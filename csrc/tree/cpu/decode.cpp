#include "tree/cpu/groups.h"

namespace arcwise::tree {
namespace {

template <class T, class Find>
void fill_each(const Batch<T>& batch, const Structures<T>& out, double cycles, const Find& find) {
  parallel_ranges(batch.size, cycles, [&](Index begin, Index end) {
    for (Index item = begin; item < end; ++item) {
      out.fill_item(item, batch.lengths[item] == 0, [&](Index* heads, T* scores) {
        return find(item, Sentence<T>{batch[item], batch.kind.single_root}, heads, scores);
      });
    }
  });
}

template <class T>
void report(const Decoding<T>& job, Index item, const Structures<T>& out) {
  out.outcomes[item] = job.outcome;
  if (job.outcome == Outcome::ok) {
    out.scores[item] = static_cast<T>(job.arcs.score(job.heads).value());
  } else {
    fill<Index>(job.heads, out.width, -1);
    out.scores[item] = kNaN<T>;
  }
}

// For the sentences that are not empty. Their scores are valid.
template <class T>
void decode_projective(const Batch<T>& batch, const Structures<T>& out) {
  const auto best_trees = ARCWISE_DISPATCH(best_projective, T);
  const auto rank = ARCWISE_DISPATCH(rank_projective, T);
  const bool single_root = batch.kind.single_root;
  const auto cost = [](double words) { return words * (200 + words * (5 + words / 12)); };
  const auto lane_share = [](double words) { return 0.45 + words / 200; };
  for_each_group(batch, kMaxLaneWords, cost, lane_share, [&](const Index* items, Index count) {
    if (batch.lengths[*items] == 0) return;
    Decoding<T> group[kMaxLanes]{};
    for (Index lane = 0; lane < count; ++lane) {
      group[lane] = {batch[items[lane]], out.values + items[lane] * out.width, Outcome::ok};
    }
    const unsigned found = best_trees(group, count, single_root);
    for (Index lane = 0; lane < count; ++lane) {
      auto& [arcs, heads, outcome] = group[lane];
      if (T score; !(found >> lane & 1)) outcome = rank({arcs, single_root}, 1, heads, &score);
      report(group[lane], items[lane], out);
    }
  });
}

}  // namespace

// The best of all trees is usually projective already, and far cheaper to find.
template <class T>
void decode(const Batch<T>& batch, const Structures<T>& out) {
  const auto best_trees = ARCWISE_DISPATCH(chu_liu_edmonds_in_lanes, T);
  const auto best_tree = ARCWISE_DISPATCH(chu_liu_edmonds, T);
  const bool single_root = batch.kind.single_root, projective = batch.kind.projective;
  Scratch scratch;
  Index* const crossed_lengths = scratch.filled<Index>(projective ? batch.size : 0, 0);
  const auto cost = [](double words) { return 150 + words * (20 + words / 2); };
  const auto lane_share = [](double words) { return 0.25 + words / 100; };
  for_each_group(
      batch, kMaxDecodedLaneWords, cost, lane_share, [&](const Index* items, Index count) {
        Decoding<T> group[kMaxLanes];
        for (Index lane = 0; lane < count; ++lane) {
          Index* heads = out.values + items[lane] * out.width;
          const Arcs<T> arcs = batch[items[lane]];
          heads[0] = -1;
          fill<Index>(heads + arcs.words + 1, out.width - arcs.words - 1, -1);
          group[lane] = {arcs, heads, Outcome::ok};
        }
        if (count > 1) best_trees(group, count, single_root);
        for (Index lane = 0; lane < count; ++lane) {
          auto& [arcs, heads, outcome] = group[lane];
          if (count == 1 && arcs.words > 0) outcome = best_tree(arcs, single_root, heads);
          if (outcome == Outcome::ok && projective && !is_tree(heads, arcs.words, batch.kind)) {
            crossed_lengths[items[lane]] = arcs.words;
          } else {
            report(group[lane], items[lane], out);
          }
        }
      });
  if (!projective) return;
  Batch<T> crossed = batch;
  crossed.lengths = crossed_lengths;
  if (crossed.work(1) > 0) decode_projective(crossed, out);
}

template <class T>
void top_k(const Batch<T>& batch, const Structures<T>& out) {
  const auto rank =
      batch.kind.projective ? ARCWISE_DISPATCH(rank_projective, T) : &rank_spanning<T>;
  const double cycles = batch.work(3) + 20 * batch.work(2) * static_cast<double>(out.count);
  fill_each(batch, out, cycles, [&](Index, const Sentence<T>& sentence, Index* heads, T* scores) {
    return rank(sentence, out.count, heads, scores);
  });
}

template <class T>
void sample(const Batch<T>& batch, std::uint64_t seed, const Structures<T>& out) {
  const auto draw = batch.kind.projective ? ARCWISE_DISPATCH(sample_projective, T)
                                          : ARCWISE_DISPATCH(sample_spanning, T);
  const double cycles = batch.work(3) + 20 * batch.work(2) * static_cast<double>(out.count);
  fill_each(batch, out, cycles, [&](Index item, const Sentence<T>& sentence, Index* heads, T*) {
    return draw(sentence, {seed, item, out.count}, heads);
  });
}

ARCWISE_INSTANTIATE_FRONT(decode);
ARCWISE_INSTANTIATE_FRONT(top_k);
ARCWISE_INSTANTIATE_FRONT(sample);

}  // namespace arcwise::tree
