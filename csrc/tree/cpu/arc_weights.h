// One sentence's scores as weights of any type. For *_simd.cpp only.
#pragma once

#include "core/any_range.h"
#include "core/scratch.h"
#include "tree/cpu/arc_scores.h"
#include "tree/cpu/row_products.h"
#include "tree/cpu/scaling.h"

namespace arcwise::tree {
inline namespace ARCWISE_ISA {

template <class T>
ScoreRange<T> range_of(Arcs<T> arcs) {
  ScoreRange<T> range;
  for (Index word = 1; word <= arcs.words; ++word) {
    range.add(splat(arcs(word, 0)));
    for_word_arcs(arcs, word, [&](Vec<T> scores) { range.add(scores); });
  }
  return range;
}

// Renames `word` as word 1 and word 1 as `word`, among the first words + 1 rows and columns.
template <class Cell>
void swap_with_first(Index word, Cell* cells, Index row_step, Index column_step, Index words) {
  if (word == 1) return;
  const auto swap_lines = [&](Index across, Index along) {
    Cell *a = cells + across, *b = cells + word * across;
    for (Index i = 0; i <= words; ++i, a += along, b += along) {
      const Cell was = *a;
      *a = *b;
      *b = was;
    }
  };
  swap_lines(row_step, column_step);
  swap_lines(column_step, row_step);
}

// What a chart reads: [dependent, head], with zeros in row 0, on the diagonal, and after each row.
template <class W>
struct ArcMatrix {
  Index words, stride;
  bool single_root;
  W* values;

  ARCWISE_INLINE W* into(Index word) const { return values + word * stride; }
};

// weight × the share of a × b in a sum whose inverse is `factor`. Rounding may push it past 1.
template <class V>
ARCWISE_INLINE V weighted_share(V a, V b, V factor, V weight) {
  return min(splat(Lane<V>(1)), a * b * factor) * weight + V{};
}

// Writes weight × the marginal of each way to choose a word's head, or what `mode` makes of it.
template <class W, class T>
void write_shares(Terms<W> heads, TangentMode mode, T weight, T* out) {
  if constexpr (std::is_floating_point_v<W>) {
    constexpr int lanes = kLanes<W>;
    using Narrow = typename VectorOf<T, lanes * sizeof(T)>::unaligned;
    const Vec<W> factor = splat(1 / dot_rows(heads.a, heads.b, heads.count));
    const auto shares = [&](Index h) {
      return __builtin_convertvector(
          weighted_share(load(heads.a + h), load(heads.b + h), factor, splat<W>(weight)), Narrow);
    };
    if (heads.count < lanes) {
      const auto all = shares(0);
      for (int h = 0; h < heads.count; ++h) out[h] = all[h];
      return;
    }
    const Index last = heads.count - lanes;
    for (Index h = 0; h < last; h += lanes) *reinterpret_cast<Narrow*>(out + h) = shares(h);
    *reinterpret_cast<Narrow*>(out + last) = shares(last);
  } else if constexpr (std::is_same_v<W, Dual>) {
    using P = Pack<Dual>;
    const P factor = P::of(Dual{1} / dot_rows(heads.a, heads.b, heads.count));
    for (Index h = 0; h < heads.count; h += P::kSize) {
      Dual shares[P::kSize];
      (P::at(heads.a + h) * P::at(heads.b + h) * factor).write(shares);
      for (Index i = 0; i < P::kSize && h + i < heads.count; ++i) {
        out[h + i] = static_cast<T>(weight * marginal_of(shares[i], mode));
      }
    }
  } else {
    Scratch scratch;
    Flow<W>* shares = scratch.filled(2 * (heads.count + kSlack), Flow<W>{});
    distribute(heads, Flow<W>{1}, shares, shares + heads.count + kSlack);
    for (Index h = 0; h < heads.count; ++h) {
      out[h] = static_cast<T>(weight * marginal_of(shares[h], mode));
    }
  }
}

template <class W>
class ArcWeights : public ArcMatrix<W> {
 public:
  template <class T>
  [[gnu::noinline]] ArcWeights(const Sentence<T>& sentence, double tilt, Scratch& scratch)
      : ArcMatrix<W>{sentence.arcs.words, row_stride<W>(sentence.arcs.words + 1),
                     sentence.single_root} {
    const Arcs<T> arcs = sentence.arcs;
    const Index words = arcs.words, stride = this->stride;
    this->values = scratch.take<W>((words + 1) * stride + kSlack);
    fill(this->into(0), stride, W{});
    fill(this->into(words + 1), kSlack, W{});
    scaling.words = words;
    scaling.mode = sentence.mode;
    scaling.tilt = tilt;
    R* shifts = scratch.filled<R>(3 * (words + 1), 0);
    R *roots = shifts + words + 1, *masses = roots + words + 1;
    for (Index word = 1; word <= words; ++word) roots[word] = arcs(word, 0);
    if constexpr (kIsLinear<W>) {
      find_tops(arcs, shifts);
      choose_shifts(shifts, roots, words, sentence.single_root, &scaling, 1);
      for (Index word = 1; tilt != 0 && word <= words; ++word) scaling.shift += tilt;
    }
    const Weigher<W> weigh(sentence.mode, tilt);
    for (Index word = 1; word <= words; ++word) {
      masses[word] = convert_row(sentence, word, roots[word], shifts[word], weigh);
    }
    if constexpr (kIsLinear<W>) count_choices(masses, words, &scaling, 1);
  }

  void swap_with_first(Index word) {
    tree::swap_with_first(word, this->values, this->stride, 1, this->words);
  }

  Scaling scaling;

 private:
  using R = FloatOf<W>;

  template <class T>
  void find_tops(Arcs<T> arcs, R* tops) {
    for (Index word = 1; word <= arcs.words; ++word) {
      Vec<T> top = splat(-kInfinity<T>);
      for_word_arcs(arcs, word, [&](Vec<T> scores) { top = max(scores, top); });
      tops[word] = max_across(top)[0];
      scaling.is_valid &= (tops[word] < kInfinity<R>)&(arcs(word, 0) < kInfinity<T>);
    }
  }

  // Returns the row's sum, in a linear type.
  template <class T>
  R convert_row(const Sentence<T>& sentence, Index word, R root, R shift,
                [[maybe_unused]] const Weigher<W>& weigh) {
    const Index at = word * sentence.arcs.stride, size = this->words + 1;
    const auto read = [&](const T* from, Index head, T rest) {
      const Index count = size - head;
      if constexpr (std::is_same_v<R, T>) {
        return count >= kLanes<T> ? load(from + head) : load_first(from + head, count, rest);
      } else {
        return load_some_doubles(from + head, count, rest);
      }
    };
    W* const row = this->into(word);
    const T *arcs = sentence.arcs.scores + at, *changes = sentence.direction;
    const Index stride = this->stride;
    Vec<R> masses{};
    const auto shifted = [&](Index head) {
      return without_lane<R>(read(arcs, head, -kInfinity<T>), word - head) - shift;
    };
    const auto convert = [&](Index head, Vec<R> scores) {
      if constexpr (std::is_same_v<W, float>) {
        store(row + head, scores = exp(scores));
        masses += scores;
      } else {
        masses += weigh(scores, changes ? read(changes + at, head, 0) : Vec<R>{}, row + head);
      }
    };
    convert(0, first_lanes<R>(1) ? splat(root) : shifted(0));
    Index head = kLanes<R>;
    for (; head < size; head += kLanes<R>) convert(head, shifted(head));
    for (; head < stride; head += Pack<W>::kSize) Pack<W>{}.write(row + head);
    return sum_across(masses)[0];
  }
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::tree
