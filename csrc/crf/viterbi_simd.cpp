// Viterbi decoding:  best[t, j] = emissions[t, j] + max_i (best[t-1, i] + transitions[i, j]).
// There are no back-pointers: each argmax is found again on the way back, for the one tag used.
#include "core/matmul.h"
#include "crf/kernels.h"

namespace arcwise::crf {
namespace {

// A score this large would round away the differences that decide the path.
template <class T>
constexpr T kHuge = sizeof(T) == 4 ? T(0x1p13) : T(0x1p24);

// Running scores are brought back to 0 this often, so a long sequence loses no precision.
constexpr Index kStepsPerShift = 8;

// Returns whether all emissions were below kHuge.
template <class T>
bool run_forward(const Batch<T>& batch, const Tables<T>& tables, const Group& group, T* best) {
  const Index tags = batch.tags, step = padded<T>(tags);
  Mask<T> in_range = ~Mask<T>{};
  for (Index m = 0; m < group.size; ++m) copy(tables.start, step, best + m * step);
  for (Index t = 0; t < group.steps; ++t) {
    const Index first = group.first_row[t], members = group.members_at(t);
    if (t > 0) {
      multiply_padded<MaxPlus>(Product<T>{members,
                                          tags,
                                          tags,
                                          {best + group.first_row[t - 1] * step, step},
                                          {tables.transitions, 0},
                                          best + first * step,
                                          step,
                                          false,
                                          true});
    }
    for (Index row = first; row < first + members; ++row) {
      T* scores = best + row * step;
      for_each_vector(batch.emissions + group.words[row] * tags, tags, -kInfinity<T>,
                      [&](Index j, Vec<T> emission) {
                        in_range &= emission < kHuge<T>;
                        store(scores + j, load(scores + j) + emission);
                      });
      if (t % kStepsPerShift != kStepsPerShift - 1) continue;
      Vec<T> top = splat(-kHuge<T>);
      for (Index j = 0; j < step; j += kLanes<T>) top = max(load(scores + j), top);
      top = max_across(top);
      for (Index j = 0; j < step; j += kLanes<T>) store(scores + j, load(scores + j) - top);
    }
  }
  return all(in_range);
}

}  // namespace

template <Isa, class T>
Tables<T> viterbi_tables(const Batch<T>& batch, Scratch& scratch) {
  const Index tags = batch.tags, step = padded<T>(tags);
  Tables<T> tables{scratch.take<T>(tags * step), scratch.take<T>(tags * step),
                   scratch.take<T>(step), scratch.take<T>(step)};
  const Matrix<T> transitions{batch.transitions, tags};
  pack_strips(transitions, tags, tags, -kInfinity<T>, tables.transitions);
  pack(transitions.transposed(), tags, tags, -kInfinity<T>, tables.reversed);
  pack(Matrix<T>{batch.start, tags}, 1, tags, -kInfinity<T>, tables.start);
  pack(Matrix<T>{batch.end, tags}, 1, tags, -kInfinity<T>, tables.end);
  tables.in_range = all_below(tables.transitions, tags * step, kHuge<T>) &&
                    all_below(tables.start, step, kHuge<T>) &&
                    all_below(tables.end, step, kHuge<T>);
  return tables;
}

template <Isa, class T>
void viterbi_group(const Batch<T>& batch, const Tables<T>& tables, const Group& group, Index* tags,
                   T* scores, bool* redo) {
  const Index step = padded<T>(batch.tags);
  Scratch scratch;
  T* best = scratch.take<T>(group.rows() * step);
  const bool in_range = run_forward(batch, tables, group, best);

  struct Path {
    const T* onward;  // From each tag, the score of moving to the tag chosen after it.
    double score;
    T lowest;
  };
  Path* paths = scratch.filled(group.size, Path{tables.end, 0, 0});
  for (Index t = group.steps - 1; t >= 0; --t) {
    const Index first = group.first_row[t], members = group.members_at(t);
    for (Index m = 0; m < members; ++m) {
      Path& path = paths[m];
      const T* arrived = best + (first + m) * step;
      ArgMax<T> choice;
      for (Index i = 0; i < step; i += kLanes<T>) {
        choice.add(load(arrived + i) + load(path.onward + i));
      }
      const Index tag = choice.result().position, word = group.words[first + m];
      const T emission = batch.emissions[word * batch.tags + tag], move = path.onward[tag];
      tags[word] = tag;
      path.score += double{emission} + move;
      path.lowest = lesser(lesser(emission, move), lesser(arrived[tag], path.lowest));
      path.onward = tables.reversed + tag * step;
    }
  }
  for (Index m = 0; m < group.size; ++m) {
    const Index item = group.items[m];
    scores[item] = static_cast<T>(paths[m].score + batch.start[tags[group.words[m]]]);
    redo[m] = !(paths[m].lowest > -kHuge<T>);
    for (Index t = 0; !in_range && t < batch.lengths[item]; ++t) {
      redo[m] |= !all_below(batch.emission(item, t), batch.tags, kHuge<T>);
    }
  }
}

ARCWISE_INSTANTIATE(viterbi_tables);
ARCWISE_INSTANTIATE(viterbi_group);

}  // namespace arcwise::crf
