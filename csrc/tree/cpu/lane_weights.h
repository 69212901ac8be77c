// Several sentences' scores as weights, one sentence in each lane, and the way back to their own
// arrays. For *_simd.cpp only.
#pragma once

#include "tree/cpu/arc_weights.h"

namespace arcwise::tree {
inline namespace ARCWISE_ISA {

template <class T>
class LaneWeights : public ArcMatrix<Lanes<T>> {
 public:
  LaneWeights(const Inference<T>* group, Index count, Scratch& scratch)
      : ArcMatrix<W>{group->sentence.arcs.words, row_stride<W>(group->sentence.arcs.words + 1),
                     group->sentence.single_root},
        width_(group->width) {
    const Index words = this->words;
    this->values = scratch.take<W>((words + 1) * this->stride);
    fill(this->into(0), words + 1, W{});
    W* shifts = scratch.take<W>(3 * (words + 1));
    W *roots = shifts + words + 1, *masses = roots + words + 1;
    const LaneScores<T> scores(count, [&](Index lane) { return group[lane].sentence.arcs; });
    Mask<T> valid = ~Mask<T>{};
    for (Index word = 1; word <= words; ++word) {
      Vec<T>* row = &this->into(word)->values;
      scores.read(word, row);
      Vec<T> top = splat(-kInfinity<T>);
      for (Index head = 1; head <= words; ++head) top = max(nan_as_infinity(row[head]), top);
      valid &= (row[0] < kInfinity<T>)&(top < kInfinity<T>);
      roots[word] = row[0];
      shifts[word] = top;
    }
    for (Index lane = 0; lane < count; ++lane) {
      scalings[lane] = {.words = group[lane].sentence.arcs.words, .is_valid = valid[lane] != 0};
    }
    choose_shifts(shifts, roots, words, this->single_root, scalings, count);
    for (Index word = 1; word <= words; ++word) {
      W* row = this->into(word);
      const Vec<T> shift = shifts[word].values;
      W mass = row[0] = exp(roots[word].values);
      for (Index head = 1; head <= words; ++head) {
        mass = mass + (row[head] = exp(row[head].values - shift));
      }
      masses[word] = mass;
    }
    count_choices(masses, words, scalings, count);
  }

  void swap_with_first(Index word, Index lane) {
    tree::swap_with_first(word, &in_lane(*this->values, lane), this->stride * kCount, kCount,
                          this->words);
  }

  // Writes one row of each output that is not null. Whole vectors may spill zeros into later rows,
  // so the words must come in order.
  void write_shares(Index word, Terms<Lanes<T>> heads, Vec<T> weights, T* const* outs) const {
    const Vec<T> factor = 1 / dot_rows(heads.a, heads.b, heads.count).values;
    const Index width = width_, room = (width - word) * width;
    for (Index head = 0; head < heads.count; head += kCount) {
      Vec<T> square[kCount];
#pragma GCC unroll 16
      for (int i = 0; i < kCount; ++i) {
        const Index h = head + i;
        square[i] = h < heads.count
                        ? weighted_share(heads.a[h].values, heads.b[h].values, factor, weights)
                        : Vec<T>{};
      }
      transpose(square);
      const Index at = word * width + head;
      if (head + kCount <= room) {
#pragma GCC unroll 16
        for (int lane = 0; lane < kCount; ++lane) {
          if (outs[lane]) store(outs[lane] + at, square[lane]);
        }
      } else {
        Vec<T> rows[kCount];
#pragma GCC unroll 16
        for (int lane = 0; lane < kCount; ++lane) rows[lane] = square[lane];
        for (int lane = 0; lane < kCount; ++lane) {
          if (outs[lane]) store_first(outs[lane] + at, heads.count - head, rows[lane]);
        }
      }
    }
  }

  Scaling scalings[kLanes<T>];

 private:
  using W = Lanes<T>;
  static constexpr int kCount = kLanes<T>;

  const Index width_;  // Of the outputs.
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::tree
