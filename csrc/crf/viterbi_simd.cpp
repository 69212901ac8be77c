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

template <class T, class Step>
class Trellis {
 public:
  Trellis(const Batch<T>& batch, const ViterbiTables<T>& tables, const Group& group, Step step,
          Scratch& scratch)
      : batch_(batch),
        tables_(tables),
        group_(group),
        step_(step),
        best_(scratch.take<T>(group.rows() * step)),
        rivals_(scratch.take<Index>(step)) {}

  // Returns whether all emissions were below kHuge.
  bool forward() {
    const Index tags = batch_.tags, step = step_;
    Mask<T> in_range = ~Mask<T>{};
    for (Index m = 0; m < group_.size; ++m) copy(tables_.start, step, best_ + m * step);
    for (Index t = 0; t < group_.steps; ++t) {
      const Index first = group_.first_row[t], next = group_.first_row[t + 1];
      for (Index row = first; row < next; ++row) {
        T* scores = best_ + row * step;
        for_each_vector(batch_.emissions + group_.words[row] * tags, tags, step, -kInfinity<T>,
                        [&](Index j, Vec<T> emission) {
                          in_range &= emission < kHuge<T>;
                          store(scores + j, load(scores + j) + emission);
                        });
        if (t % kStepsPerShift != kStepsPerShift - 1) continue;
        const T top = greater(greatest(scores, step), -kHuge<T>);
        for (Index j = 0; j < step; j += kLanes<T>) store(scores + j, load(scores + j) - top);
      }
      advance(t, best_ + first * step, group_.members_at(t + 1), best_ + next * step);
    }
    return all(in_range);
  }

  void trace_back(Index* tags, T* scores, bool* redo) const {
    struct Path {
      const T* onward;  // From each tag, the score of moving to the tag chosen after it.
      double score;
      T lowest;
    };
    const Index step = step_, count = batch_.tags;
    Scratch scratch;
    Path* paths = scratch.filled(group_.size, Path{tables_.end, 0, 0});
    for (Index t = group_.steps - 1; t >= 0; --t) {
      const Index first = group_.first_row[t], members = group_.members_at(t);
      for (Index m = 0; m < members; ++m) {
        Path& path = paths[m];
        const T* arrived = best_ + (first + m) * step;
        ArgMax<T> choice;
        for (Index i = 0; i < step; i += kLanes<T>) {
          choice.add(load(arrived + i) + load(path.onward + i));
        }
        const Index tag = choice.result().position, word = group_.words[first + m];
        const T emission = batch_.emissions[word * count + tag], move = path.onward[tag];
        tags[word] = tag;
        path.score += double{emission} + move;
        path.lowest = lesser(lesser(emission, move), lesser(arrived[tag], path.lowest));
        path.onward = tables_.reversed + tag * step;
      }
    }
    for (Index m = 0; m < group_.size; ++m) {
      scores[group_.items[m]] =
          static_cast<T>(paths[m].score + batch_.start[tags[group_.words[m]]]);
      redo[m] = !(paths[m].lowest > -kHuge<T>);
    }
  }

 private:
  // Pruning is tried only now and then while it fails. Either way gives the same bits.
  ARCWISE_INLINE void advance(Index t, const T* from, Index members, T* to) {
    const Index step = step_;
    Index m = 0;
    if (step > kLeastPrunedVectors * kLanes<T> && t >= retry_at_) {
      while (m < members && advance_pruned(from + m * step, to + m * step)) ++m;
      pause_ = m < members ? lesser<Index>(2 * pause_ + 1, 31) : 0;
      retry_at_ = t + pause_;
    }
    if (m == members) return;
    multiply_padded<MaxPlus>(Product<T>{members - m,
                                        step,
                                        batch_.tags,
                                        {from + m * step, step},
                                        {tables_.strips, 0},
                                        to + m * step,
                                        step,
                                        false,
                                        true});
  }

  // A tag whose best move loses to another tag's worst move is on no best path. With a trained
  // model that leaves a tag or two. Does nothing if it leaves many.
  ARCWISE_INLINE bool advance_pruned(const T* from, T* to) {
    const Index step = step_;
    Vec<T> assured = splat(-kInfinity<T>);
    for (Index i = 0; i < step; i += kLanes<T>) {
      assured = max(load(from + i) + load(tables_.worst_moves + i), assured);
    }
    assured = max_across(assured);
    if (assured[0] == -kInfinity<T>) return false;
    Index count = 0;
    for (Index base = 0; base < step; base += 64) {
      std::uint64_t rivals = 0;
      for (Index i = base; i < lesser(base + 64, step); i += kLanes<T>) {
        rivals |= bits(load(from + i) + load(tables_.best_moves + i) >= assured) << (i - base);
      }
      for (; rivals; rivals &= rivals - 1) rivals_[count++] = base + __builtin_ctzll(rivals);
    }
    if (count == 0 || 2 * count > batch_.tags) return false;
    for (Index r = 0; r < count; r += 2) {
      const Index a = rivals_[r], b = rivals_[lesser(r + 1, count - 1)];
      const T *moves_a = tables_.transitions + a * step, *moves_b = tables_.transitions + b * step;
      const T from_a = from[a], from_b = from[b];
      for (Index j = 0; j < step; j += kLanes<T>) {
        const Vec<T> arrived = max(load(moves_a + j) + from_a, load(moves_b + j) + from_b);
        store(to + j, r == 0 ? arrived : max(arrived, load(to + j)));
      }
    }
    return true;
  }

  static constexpr Index kLeastPrunedVectors = 3;

  const Batch<T>& batch_;
  const ViterbiTables<T>& tables_;
  const Group& group_;
  const Step step_;
  T* const best_;
  Index* const rivals_;
  Index pause_ = 0, retry_at_ = 0;
};

}  // namespace

template <Isa, class T>
ViterbiTables<T> viterbi_tables(const Batch<T>& batch, Scratch& scratch) {
  const Index tags = batch.tags, step = padded<T>(tags);
  const auto make = [&](Matrix<T> scores, Index rows, auto* layout) {
    T* table = scratch.take<T>(rows * step);
    layout(scores, rows, tags, -kInfinity<T>, table);
    return table;
  };
  const Matrix<T> transitions{batch.transitions, tags};
  ViterbiTables<T> tables{make(transitions, tags, pack<T>),
                          make(transitions, tags, pack_strips<T>),
                          make(transitions.transposed(), tags, pack<T>),
                          make({batch.start, tags}, 1, pack<T>),
                          make({batch.end, tags}, 1, pack<T>),
                          scratch.take<T>(step),
                          scratch.take<T>(step)};
  for (Index i = 0; i < step; i += kLanes<T>) {
    Vec<T> best = splat(-kInfinity<T>), worst = -best;
    for (Index j = 0; j < tags; ++j) {
      best = max(load(tables.reversed + j * step + i), best);
      worst = min(load(tables.reversed + j * step + i), worst);
    }
    store(tables.best_moves + i, best);
    store(tables.worst_moves + i, worst);
  }
  tables.in_range = all_below(tables.transitions, tags * step, kHuge<T>) &&
                    all_below(tables.start, step, kHuge<T>) &&
                    all_below(tables.end, step, kHuge<T>);
  return tables;
}

template <Isa, class T>
void viterbi_group(const Batch<T>& batch, const ViterbiTables<T>& tables, const Group& group,
                   Index* tags, T* scores, bool* redo) {
  Scratch scratch;
  bool in_range;
  with_padded<T>(batch.tags, [&](auto step) {
    Trellis trellis(batch, tables, group, step, scratch);
    in_range = trellis.forward();
    trellis.trace_back(tags, scores, redo);
  });
  for (Index m = 0; !in_range && m < group.size; ++m) {
    redo[m] |= !batch.emissions_below(group.items[m], kHuge<T>);
  }
}

ARCWISE_INSTANTIATE(viterbi_tables);
ARCWISE_INSTANTIATE(viterbi_group);

}  // namespace arcwise::crf
