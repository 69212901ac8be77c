// One sentence's scores as weights of any type. For *_simd.cpp only.
#pragma once

#include "core/best_weights.h"
#include "core/log_weights.h"
#include "core/scratch.h"
#include "tree/kernels.h"

namespace arcwise::tree {
inline namespace ARCWISE_ISA {

template <class T>
ScoreRange range_of(Arcs<T> arcs) {
  ScoreRange range;
  for (Index word = 1; word <= arcs.words; ++word) {
    range.add(arcs.into(word), word);
    range.add(arcs.into(word) + word + 1, arcs.words - word);
  }
  return range;
}

// [dependent, head], with zeros in row 0 and on the diagonal. In a linear type each word's best
// arc weighs exp(-tilt): every tree has one arc into each word, so that changes no probability.
template <class W>
class ArcWeights {
 public:
  template <class T>
  ArcWeights(const Sentence<T>& sentence, double tilt, Scratch& scratch)
      : words(sentence.arcs.words),
        step(padded<double>(words + 1)),
        along(sentence.along),
        single_root(sentence.single_root),
        tilt_(tilt),
        values_(matrix<W>(scratch)) {
    double* scores = scratch.take<double>(step);
    double* shifts = scratch.filled(words + 1, 0.0);
    const double root_shift = kIsLinear<W> ? choose_shifts(sentence.arcs, scores, shifts) : 0;
    shift.log_partition += root_shift;
    for (Index word = 1; word <= words; ++word) {
      read_row(sentence.arcs, word, scores);
      scores[0] = sentence.arcs.into(word)[0] - root_shift;
      const T* direction =
          sentence.direction ? sentence.direction + word * sentence.arcs.step : nullptr;
      convert_row(scores, shifts[word], direction, word);
      shift.log_partition += shifts[word];
      shift.log_partition += tilt;
    }
  }

  W* into(Index word) const { return values_ + word * step; }

  // Zeros, in the same layout.
  template <class Value>
  Value* matrix(Scratch& scratch, Index count = 1) const {
    return scratch.filled(count * (words + 1) * step + kSlack, Value{});
  }

  // Underflow loses less than 1e-300 of the mass that all head choices have together, trees or
  // not. So it is harmless if the trees' own share of that mass is far larger.
  bool outweighs_underflow(const Summary& summary) const {
    const double log_trees = summary.log_partition - shift.log_partition;
    return tilt_ == 0 && summary.log_partition.is_finite() && log_trees - log_choices_ > -570;
  }

  const Index words, step;
  const Along along;
  const bool single_root;
  Summary shift;

 private:
  // The arcs from other words; the rest of the row is -inf.
  template <class T>
  void read_row(Arcs<T> arcs, Index word, double* scores) const {
    store(scores + step - kLanes<double>, splat(-kInfinity<double>));
    const T* __restrict row = arcs.into(word);
    for (Index head = 0; head <= words; ++head) scores[head] = row[head];
    scores[0] = scores[word] = -kInfinity<double>;
  }

  // Every tree has one root arc too, if single_root. Those are shifted until about one word
  // prefers the root. Returns that shift.
  template <class T>
  double choose_shifts(Arcs<T> arcs, double* scores, double* shifts) const {
    double first = -kInfinity<double>, second = first;
    for (Index word = 1; word <= words; ++word) {
      read_row(arcs, word, scores);
      shifts[word] = greatest(scores, step);
      const double gain = arcs.into(word)[0] - shifts[word];
      if (gain > second) {
        second = lesser(gain, first);
        first = greater(gain, first);
      }
    }
    const double root_shift =
        single_root && __builtin_fabs(second) < 1000 ? static_cast<int>(second) : 0;
    for (Index word = 1; word <= words; ++word) {
      shifts[word] = greater(shifts[word], arcs.into(word)[0] - root_shift);
    }
    return root_shift;
  }

  template <class T>
  void convert_row(const double* scores, double row_shift, const T* direction, Index word) {
    W* row = into(word);
    double mass = 0;
    if constexpr (std::is_same_v<W, double>) {
      const double tilted = tilt_ == 0 ? 1 : __builtin_exp(-tilt_);
      Vec<double> masses{};
      for (Index head = 0; head < step; head += kLanes<double>) {
        const Vec<double> weights = exp(load(scores + head) - row_shift) * tilted;
        store(row + head, weights);
        masses += weights;
      }
      mass = sum_across(masses)[0];
    } else {
      for (Index head = 0; head <= words; ++head) {
        if (head == word) continue;
        row[head] =
            weight_of<W>(scores[head] - row_shift, tilt_, along, direction ? direction[head] : 0);
        if constexpr (kIsLinear<W>) mass += value_of(row[head]);
      }
    }
    if (mass > 1) log_choices_ += __builtin_log(mass);
  }

  const double tilt_;
  W* const values_;
  double log_choices_ = 0;
};

// Builds Chart<W>(weights, options..., scratch) in a weight type that suits the scores, and calls
// use(chart, scratch) if there is a tree. The scores must be valid.
template <template <class> class Chart, class T, class Use, class... Options>
Summary with_chart(const Sentence<T>& sentence, const Use& use, Options... options) {
  Summary summary;
  in_any_range(sentence.along, [&]<class W>(W) {
    for (double tilt = 0;;) {
      Scratch scratch;
      const ArcWeights<W> weights(sentence, tilt, scratch);
      const Chart<W> chart(weights, options..., scratch);
      summary = chart.summary();
      if constexpr (kIsLinear<W>) {
        if (!chart.is_sound(summary)) {
          // Weights that only drift out of range with length get one more try, levelled.
          if (tilt != 0 || (tilt = chart.growth()) == 0) return false;
          continue;
        }
      }
      if (summary.log_partition.is_finite()) use(chart, scratch);
      return true;
    }
  });
  return summary;
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise::tree
