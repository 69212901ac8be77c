// Viterbi decoding:  best[t, j] = emissions[t, j] + max_i (best[t-1, i] + transitions[i, j]).
// There are no back-pointers: each argmax is found again on the way back, for the one tag used.
#include "core/matmul.h"
#include "crf/kernels.h"

namespace arcwise::crf {
namespace {

// Every score is shifted to be at most 0. If the best path still sinks this low, rounding may have
// hidden the differences that decide it.
template <class T>
constexpr T kTooLow = sizeof(T) == 4 ? T(-0x1p10) : T(-0x1p24);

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
        shifts_(scratch.take<T>(group.rows())),
        rivals_(scratch.take<Index>(step)) {}

  // Returns whether all emissions were free of NaN and +inf.
  bool forward() {
    const Index tags = batch_.tags, step = step_;
    Mask<T> valid = ~Mask<T>{};
    for (Index row = 0; row < group_.rows(); ++row) {
      const T* emission = batch_.emissions + group_.words[row] * tags;
      prefetch(batch_.emissions + group_.words[lesser(row + 16, group_.rows() - 1)] * tags, tags);
      Vec<T> top = splat(std::numeric_limits<T>::lowest());
      for_each_vector(emission, tags, step, -kInfinity<T>, [&](Index, Vec<T> scores) {
        valid &= scores < kInfinity<T>;
        top = max(scores, top);
      });
      shifts_[row] = max_across(top)[0];
    }
    for (Index m = 0; m < group_.size; ++m) copy(tables_.start, step, best_ + m * step);
    for (Index t = 0; t < group_.steps; ++t) {
      const Index first = group_.first_row[t], next = group_.first_row[t + 1];
      for (Index row = first; row < next; ++row) {
        T* scores = best_ + row * step;
        const T shift = shifts_[row];
        for_each_vector(batch_.emissions + group_.words[row] * tags, tags, step, -kInfinity<T>,
                        [&](Index j, Vec<T> emission) {
                          store(scores + j, load(scores + j) + (emission - shift));
                        });
        if (t % kStepsPerShift != kStepsPerShift - 1) continue;
        const T top = greater(greatest(scores, step), kTooLow<T> / 4);
        for (Index j = 0; j < step; j += kLanes<T>) store(scores + j, load(scores + j) - top);
      }
      advance(t, best_ + first * step, group_.members_at(t + 1), best_ + next * step);
    }
    return all(valid);
  }

  void trace_back(Index* tags, bool* redo) const {
    struct Path {
      Index after;  // The tag chosen for the next word. The end counts as one more.
      T lowest;
    };
    const Index step = step_;
    Scratch scratch;
    Path* paths = scratch.filled(group_.size, Path{batch_.tags, 0});
    for (Index t = group_.steps - 1; t >= 0; --t) {
      const Index first = group_.first_row[t], members = group_.members_at(t);
      for (Index m = 0; m < members; ++m) {
        Path& path = paths[m];
        const T* arrived = best_ + (first + m) * step;
        const T* onward = tables_.reversed + path.after * step;
        ArgMax<T> choice;
        for (Index i = 0; i < step; i += kLanes<T>) {
          choice.add(load(arrived + i) + load(onward + i));
        }
        const auto [reached, tag] = choice.result();
        tags[group_.words[first + m]] = path.after = tag;
        path.lowest = lesser(reached, path.lowest);
      }
    }
    for (Index m = 0; m < group_.size; ++m) redo[m] = !(paths[m].lowest > kTooLow<T>);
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
  T* const shifts_;
  Index* const rivals_;
  Index pause_ = 0, retry_at_ = 0;
};

}  // namespace

template <Isa, class T>
ViterbiTables<T> viterbi_tables(const Batch<T>& batch, Scratch& scratch) {
  const Index tags = batch.tags, step = padded<T>(tags);
  const auto table = [&](Index rows) { return scratch.take<T>(rows * step); };
  ViterbiTables<T> tables{table(tags), table(tags), table(tags + 1), table(1), table(1),
                          table(1),    true};
  const auto shift_down = [&](const T* scores, Index rows, T* to) {
    pack(Matrix<T>{scores, tags}, rows, tags, -kInfinity<T>, to);
    tables.valid &= all_below(to, rows * step, kInfinity<T>);
    const T top = greater(greatest(to, rows * step), std::numeric_limits<T>::lowest());
    for (Index i = 0; i < rows * step; i += kLanes<T>) store(to + i, load(to + i) - top);
  };
  shift_down(batch.transitions, tags, tables.transitions);
  shift_down(batch.start, 1, tables.start);
  shift_down(batch.end, 1, tables.reversed + tags * step);
  const Matrix<T> transitions{tables.transitions, step};
  pack_strips(transitions, tags, tags, -kInfinity<T>, tables.strips);
  pack(transitions.transposed(), tags, tags, -kInfinity<T>, tables.reversed);
  for (Index i = 0; i < step; i += kLanes<T>) {
    Vec<T> best = splat(-kInfinity<T>), worst = -best;
    for (Index j = 0; j < tags; ++j) {
      best = max(load(tables.reversed + j * step + i), best);
      worst = min(load(tables.reversed + j * step + i), worst);
    }
    store(tables.best_moves + i, best);
    store(tables.worst_moves + i, worst);
  }
  return tables;
}

template <Isa, class T>
void viterbi_group(const Batch<T>& batch, const ViterbiTables<T>& tables, const Group& group,
                   Index* tags, bool* redo) {
  Scratch scratch;
  bool valid;
  with_padded<T>(batch.tags, [&](auto step) {
    Trellis trellis(batch, tables, group, step, scratch);
    valid = trellis.forward();
    trellis.trace_back(tags, redo);
  });
  for (Index m = 0; !valid && m < group.size; ++m) {
    redo[m] |= !batch.has_valid_emissions(group.items[m]);
  }
}

ARCWISE_INSTANTIATE(viterbi_tables);
ARCWISE_INSTANTIATE(viterbi_group);

}  // namespace arcwise::crf
