// The chart of projective trees (Eisner, 1996), over any semiring. For *_simd.cpp only.
//
// In right[i, j] all words from i to j descend from i, and in left[i, j] from j. An open span lies
// under the arc between its ends. With i <= r < j:
//   between[i, j]    = Σ_r right[i, r] × left[r + 1, j]
//   open_right[i, j] = between[i, j] × arc(i → j)
//   open_left[i, j]  = between[i, j] × arc(j → i)
//   right[i, j]      = Σ_r open_right[i, r + 1] × right[r + 1, j]
//   left[i, j]       = Σ_r left[i, r] × open_left[r, j]
// Spans of one width lie side by side and are computed together, so no sum runs across a vector.
// Two widths go at once, as they share half of their factors.
#pragma once

#include "core/interrupt.h"
#include "tree/cpu/arc_weights.h"

namespace arcwise::tree {
inline namespace ARCWISE_ISA {

template <class W>
class Eisner {
 public:
  static constexpr bool kNeedsRootChildFirst = false, kUnderflowsOften = true;

  // `floor` is for bounds_underflow().
  [[gnu::noinline]] Eisner(const ArcMatrix<W>& arcs, Scratch& scratch, double floor = 0)
      : arcs_(arcs),
        floor_(floor),
        words_(arcs.words),
        stride_(row_stride<W>(words_ + P::kSize)),
        plane_((words_ + 2) * stride_ + (kHasLanes<W> ? 0 : 8)),
        chart_(planes(kInsidePlanes, scratch)),
        rows_(take_rows<W>(2 * (2 + kMaxSums) * stride_, scratch)),
        partial_sums_(rows_ + 4 * stride_) {
    fill(chart_ + at(right, 0), words_ + 1, one<W>());
    fill(chart_ + at(left, 0), words_ + 1, one<W>());
    for (Index width = 1; width <= words_; width += 2) fill_inside(width);
  }

  W total() const { return chart_[at(right, words_)]; }

  Summary summary(const Scaling& scaling, Index lane = 0) const {
    Summary summary{scaling.shift};
    include(summary, in_lane(chart_[at(right, words_)], lane), scaling.mode);
    return summary;
  }

  // Few of a long sentence's head choices are projective, but then often nothing underflows.
  [[gnu::noinline]] bool is_sound(const Scaling& scaling, const Summary& summary,
                                  Index lane = 0) const {
    using Own = OneLane<W>;
    const bool may_underflow = !scaling.outweighs_underflow<Own>(summary);
    if (!may_underflow && !scaling.may_overflow<Own>()) return true;
    const double high = kMaxWeight<Own>, low = may_underflow ? 1 / high : -1;
    const auto fits = [&](W weight) {
      const double value = value_of(in_lane(weight, lane));
      return (value < high) & (value > low);
    };
    const Index words = scaling.words;
    int misses = !fits(chart_[at(right, words_)]);
    if constexpr (kHasLanes<W>) {
      if (!has_extremes_) find_extremes();
      misses |= !fits(least()[words]);
      misses |= !fits(greatest()[words]);
    } else {
      for_each_weight([&](const W& weight, Index) { misses |= !fits(weight); });
    }
    if constexpr (kBoundsUnderflow) {
      if (misses && fits(total())) return bounds_underflow(scaling.tilt);
    }
    return misses == 0;
  }

  // The log of what one more word multiplies a span by, from the widest spans that are in range.
  double growth() const {
    for (Index width = words_ - 1; width > 0; --width) {
      double top = 0;
      for (Index i = 1; i + width <= words_; ++i) {
        top = max(top, value_of(chart_[at(right, width, i)]));
      }
      if (top > 1e-200 && top < 1e200) return __builtin_log(top) / static_cast<double>(width);
    }
    return 0;
  }

  // Calls visit(word, terms). An arc's marginal is its term's share of their sum: the outside pass
  // gives ∂ log Z / ∂ span, and the term is that times the arc's open span.
  template <class Visit>
  void for_each_word(Scratch& scratch, const Visit& visit) const {
    const W* const gradient = outside(scratch);
    W *const outsides = rows_, *const insides = rows_ + stride_;
    const W* const chart = chart_;
    for (Index word = 1; word <= words_; ++word) {
      const auto gather = [&](Index head, Index end, Index span, Index step) {
        for (; head < end; ++head, span += step) {
          outsides[head] = gradient[span];
          insides[head] = chart[span];
        }
      };
      gather(0, word, at(open_right, word), 1 - stride_);
      outsides[word] = insides[word] = W{};
      gather(word + 1, words_ + 1, at(open_left, 1, word), stride_);
      visit(word, Terms<W>{outsides, insides, words_ + 1});
    }
  }

  Index nodes() const { return kSums * words_ * words_; }
  Index max_choices() const { return 2 * words_; }

  template <class Choose>
  void walk(Choose&& choose, Index* heads) const {
    struct Span {
      Index head, end;
    };
    Scratch scratch;
    Span* spans = scratch.take<Span>(words_ + 1);
    Index waiting = 0;
    const auto push = [&](Index head, Index end) {
      spans[waiting] = {head, end};
      waiting += head != end;
    };
    const auto split = [&](Sum sum, Index i, Index j) {
      return i + choose((sum * words_ + i) * words_ + j - 1, [&] { return terms(sum, i, j); });
    };
    push(0, words_);
    while (waiting > 0) {
      const auto [head, end] = spans[--waiting];
      const bool is_right = head < end;
      const Index child =
          is_right + split(is_right ? of_right : of_left, min(head, end), max(head, end));
      const Index i = min(head, child), j = max(head, child);
      const Index middle = split(of_between, i, j);
      heads[child] = head;
      push(child, end);
      push(i, middle);
      push(j, middle + 1);
    }
  }

 private:
  using P = Pack<W>;
  enum Plane { right, left, open_right, open_left, between };
  enum Sum { of_between, of_right, of_left };
  static constexpr int kSums = 3, kMaxSums = 4, kInsidePlanes = 4, kOutsidePlanes = 5;
  static constexpr Index kTermsAtOnce = 8;
  static constexpr bool kBoundsUnderflow = std::is_same_v<W, double> || std::is_same_v<W, Dual>;

  struct Factors {
    Index a, b;
  };
  struct Sums {
    P of[kMaxSums];

    ARCWISE_INLINE void add(Plane plane, const W* a, const W* b) {
      of[plane] = of[plane] + P::at(a) * P::at(b);
    }
  };
  // A pack of spans, and those that are one word wider, if there are any.
  struct Tile {
    Index start;
    bool has_wide;
    Sums narrow, wide;
  };

  // Calls visit(weight, last word) for each arc, and each span that is not zero by definition.
  template <class Visit>
  ARCWISE_INLINE void for_each_weight(const Visit& visit) const {
    const W tiny{std::numeric_limits<FloatOf<W>>::min()};
    for (Index k = 1; k <= words_; ++k) {
      for (const Plane plane : {right, left, open_right, open_left}) {
        const Index first = plane == right ? arcs_.single_root : plane != open_right;
        for (Index i = first; i + k <= words_; ++i) visit(chart_[at(plane, k, i)], i + k);
      }
      for (Index i = 0; i + k <= words_; ++i) {
        // `between` is not kept. Where both arcs are zero, nothing depends on it.
        const W opens = chart_[at(open_right, k, i)] + chart_[at(open_left, k, i)];
        visit(opens / (*arc(true, k, i) + *arc(false, k, i) + tiny), i + k);
      }
      for (Index head = 0; head < k; ++head) visit(arcs_.into(k)[head], k);
      for (Index head = k + 1; head <= words_; ++head) visit(arcs_.into(k)[head], head);
    }
  }

  // Forbidden arcs make zeros that look like underflow. Both are harmless if Z hardly grows when
  // every open span, and so every other, gets far more than underflow can have taken from it.
  bool bounds_underflow(double tilt) const {
    double top = 1;
    int misses = 0;
    for_each_weight([&](const W& weight, Index) {
      top = max(value_of(weight), top);
      misses |= !(value_of(weight) < kMaxWeight<W>);
    });
    if (misses) return false;
    Scratch scratch;
    const Eisner bound(arcs_, scratch, top / kMaxWeight<W> * max(__builtin_exp(-tilt), 1.0));
    return value_of(bound.total()) < 2 * value_of(total());
  }

  // Of the weights up to each word, so that one pass serves the lanes' sentences of any lengths.
  W* least() const { return partial_sums_; }
  W* greatest() const { return partial_sums_ + stride_; }
  void find_extremes() const {
    const auto extend = [&](Index last, W low, W high) {
      least()[last] = min(low.values, least()[last].values);
      greatest()[last] = max(high.values, greatest()[last].values);
    };
    fill(least(), 2 * stride_, one<W>());
    for_each_weight([&](W weight, Index last) { extend(last, weight, weight); });
    for (Index last = 2; last <= words_; ++last) {
      extend(last, least()[last - 1], greatest()[last - 1]);
    }
    has_extremes_ = true;
  }

  // Spans that start before the sentence or end past it stay zero, so a pack may run over them.
  W* planes(Index count, Scratch& scratch) const {
    return take_rows<W>(count * plane_ + stride_, scratch) + stride_;
  }

  ARCWISE_INLINE Index at(Plane plane, Index width, Index start = 0) const {
    return plane * plane_ + width * stride_ + start;
  }

  // Where the factors of a sum's first term are, for the span that starts at 0.
  ARCWISE_INLINE Factors first_factors(Sum sum, Index width) const {
    if (sum == of_between) return {at(right, 0), at(left, width - 1, 1)};
    if (sum == of_right) return {at(open_right, 1), at(right, width - 1, 1)};
    return {at(left, 0), at(open_left, width)};
  }

  // A single root has no child but its last, so its shorter spans are zero.
  bool is_closed_to_root(Index width) const { return arcs_.single_root && width < words_; }

  // Calls add(tile, first_term, last_term) until a tile has all its terms from `first` to `last`,
  // and then finish(tile), for each tile of a width.
  template <bool is_leftward, class Add, class Finish>
  ARCWISE_INLINE void for_each_tile(Index width, Index first, Index last, const Add& add,
                                    const Finish& finish) const {
    const Index end = words_ - width + 1, count = ceil_div(end, P::kSize);
    for (Index wider = 0; P::kSize > 1 && wider < 2; ++wider) {
      W* const row = rows_ + 2 * wider * stride_;
      for (Index i = 0; i < end - wider; ++i) {
        row[i] = *arc(true, width + wider, i);
        row[stride_ + i] = *arc(false, width + wider, i);
      }
    }
    // Each term of a sum is in other rows. A chart that outgrows the cache is read in few streams.
    const bool pauses = !kHasLanes<W> && words_ > kMaxLaneWords;
    if (pauses) check_interrupt(static_cast<double>(2 * last * end));
    for (bool resumes = false;; resumes = true, first += kTermsAtOnce) {
      const Index stop = pauses ? min(first + kTermsAtOnce, last) : last;
      for (Index index = 0; index < count; ++index) {
        const Index i = (is_leftward ? count - 1 - index : index) * P::kSize;
        Tile tile{i, P::kSize > 1 || i + width < words_};
        if (resumes) for_each_sum(tile, [](P& sum, const W* kept) { sum = P::at(kept); });
        add(tile, first, stop);
        if (stop == last) {
          finish(tile);
        } else {
          for_each_sum(tile, [](const P& sum, W* kept) { sum.write(kept); });
        }
      }
      if (stop == last) return;
    }
  }

  template <class Visit>
  ARCWISE_INLINE void for_each_sum(Tile& tile, const Visit& visit) const {
    W* const kept = partial_sums_ + tile.start * 2 * kMaxSums;
#pragma GCC unroll 4
    for (int s = 0; s < kMaxSums; ++s) {
      visit(tile.narrow.of[s], kept + 2 * s * P::kSize);
      visit(tile.wide.of[s], kept + (2 * s + 1) * P::kSize);
    }
  }

  ARCWISE_INLINE const W* arc(bool is_rightward, Index width, Index i) const {
    return is_rightward ? arcs_.into(i + width) + i : arcs_.into(i) + i + width;
  }

  // The arcs between the ends of a pack of spans. for_each_tile() leaves those of the narrow spans,
  // whose width is odd, in the first two working rows, and those of the wide spans in the next two.
  ARCWISE_INLINE P arcs(bool is_rightward, Index width, Index i) const {
    if constexpr (P::kSize == 1) return P::at(arc(is_rightward, width, i));
    return P::at(rows_ + (2 * (~width & 1) + !is_rightward) * stride_ + i);
  }

  // The terms whose first factor is k words wide.
  ARCWISE_INLINE void add_split(Sums& sums, Index width, Index i, Index k) const {
    const W *firsts = chart_ + k * stride_ + i, *rests = chart_ + (width - k) * stride_ + i + k;
    sums.add(open_right, firsts + at(right, 0), rests + at(left, -1, 1));
    sums.add(right, firsts + at(open_right, 0), rests + at(right, 0));
    sums.add(left, firsts + at(left, 0), rests + at(open_left, 0));
  }

  // A wide span's first and last terms wait for the narrow spans at its start and after it.
  void fill_inside(Index width) {
    const auto add = [&](Tile& tile, Index first, Index last) __attribute__((always_inline)) {
      for (Index k = first; k < last; ++k) {
        add_split(tile.narrow, width, tile.start, k);
        if (tile.has_wide) add_split(tile.wide, width + 1, tile.start, k);
      }
    };
    for_each_tile<true>(width, 2, width, add, [&](Tile& tile) __attribute__((always_inline)) {
      finish_inside(tile.narrow, width, tile.start);
      if (!tile.has_wide) return;
      if (width > 1) add_split(tile.wide, width + 1, tile.start, width);
      finish_inside(tile.wide, width + 1, tile.start);
    });
  }

  ARCWISE_INLINE void finish_inside(Sums& sums, Index width, Index i) {
    // Added last, so that the words which lengthen a lane's sentence change no order of terms.
    Sums first;
    if (width > 1) add_split(first, width, i, 1);
    W* const spans = chart_ + width * stride_ + i;
    const P under = sums.of[open_right] + (first.of[open_right] + P::at(spans + at(left, -1, 1)));
    P opens[] = {under * arcs(true, width, i), under * arcs(false, width, i)};
    if constexpr (kBoundsUnderflow) {
      for (P& open : opens) open = floor_ > 0 ? open + P::of(W{floor_}) : open;
    }
    opens[0].write(spans + at(open_right, 0));
    opens[1].write(spans + at(open_left, 0));
    (sums.of[right] + opens[0] + first.of[right]).write(spans + at(right, 0));
    (sums.of[left] + opens[1] + first.of[left]).write(spans + at(left, 0));
    if (i == 0 && is_closed_to_root(width)) *spans = W{};
  }

  [[gnu::noinline]] W* outside(Scratch& scratch) const {
    W* const gradient = planes(kOutsidePlanes, scratch);
    for (Index width = (words_ - 1) | 1; width > 0; width -= 2) fill_outside(width, gradient);
    return gradient;
  }

  // A span gathers from the wider spans that it is part of. With ∂ for the gradient, h < i, e > j:
  //   ∂right[i, j]      = Σ_e ∂between[i, e] × left[j + 1, e] + Σ_h ∂right[h, j] × open_right[h, i]
  //   ∂left[i, j]       = Σ_e ∂left[i, e] × open_left[j, e] + Σ_h ∂between[h, j] × right[h, i - 1]
  //   ∂open_right[i, j] = Σ_e ∂right[i, e] × right[j, e] + ∂right[i, j]
  //   ∂open_left[i, j]  = Σ_h ∂left[h, j] × left[h, i] + ∂left[i, j]
  // A narrow span's nearest terms wait for the wide spans at its start and before it.
  void fill_outside(Index width, W* gradient) const {
    const auto add = [&](Tile& tile, Index first, Index last) __attribute__((always_inline)) {
      const Index i = tile.start;
      for (Index gap = first; gap < min(last, words_ - width - i + 1); ++gap) {
        add_later_end(tile.narrow, gradient, width, i, gap);
        add_later_end(tile.wide, gradient, width + 1, i, gap - 1);
      }
      for (Index gap = first; gap < min(last, i + P::kSize); ++gap) {
        add_earlier_start(tile.narrow, gradient, width, i, gap);
        if (tile.has_wide) add_earlier_start(tile.wide, gradient, width + 1, i, gap);
      }
    };
    const auto finish = [&](Tile& tile) __attribute__((always_inline)) {
      if (tile.has_wide) {
        finish_outside(tile.wide, gradient, width + 1, tile.start);
        add_later_end(tile.narrow, gradient, width, tile.start, 1);
      }
      finish_outside(tile.narrow, gradient, width, tile.start);
    };
    for_each_tile<false>(width, 2, words_ - width + 1, add, finish);
  }

  // The terms with e = j + gap.
  ARCWISE_INLINE void add_later_end(Sums& sums, const W* gradient, Index width, Index i,
                                    Index gap) const {
    const W* parents = gradient + (width + gap) * stride_ + i;
    const W* after = chart_ + gap * stride_ + i + width;
    sums.add(right, parents + at(between, 0), after + at(left, -1, 1));
    sums.add(left, parents + at(left, 0), after + at(open_left, 0));
    sums.add(open_right, parents + at(right, 0), after + at(right, 0));
  }

  // The terms with h = i - gap.
  ARCWISE_INLINE void add_earlier_start(Sums& sums, const W* gradient, Index width, Index i,
                                        Index gap) const {
    const W* parents = gradient + (width + gap) * stride_ + i - gap;
    const W* before = chart_ + gap * stride_ + i - gap;
    sums.add(right, parents + at(right, 0), before + at(open_right, 0));
    sums.add(left, parents + at(between, 0), before + at(right, -1));
    sums.add(open_left, parents + at(left, 0), before + at(left, 0));
  }

  ARCWISE_INLINE void finish_outside(Sums& sums, W* gradient, Index width, Index i) const {
    if (width > words_) return;
    if (i + P::kSize > 1) add_earlier_start(sums, gradient, width, i, 1);
    W* const spans = gradient + width * stride_ + i;
    P& complete = sums.of[right];
    if (i == 0 && (width == words_ || arcs_.single_root)) {
      complete.write(spans);
      *spans = width == words_ ? one<W>() / total() : W{};
      complete = P::at(spans);
    }
    const P opens[] = {sums.of[open_right] + complete, sums.of[open_left] + sums.of[left]};
    complete.write(spans + at(right, 0));
    sums.of[left].write(spans + at(left, 0));
    opens[0].write(spans + at(open_right, 0));
    opens[1].write(spans + at(open_left, 0));
    (opens[0] * arcs(true, width, i) + opens[1] * arcs(false, width, i))
        .write(spans + at(between, 0));
  }

  // Good until the next call.
  Terms<W> terms(Sum sum, Index i, Index j) const {
    const Index count = sum == of_between && i == 0 && arcs_.single_root ? 1 : j - i;
    const Factors first = first_factors(sum, j - i);
    for (Index r = 0; r < count; ++r) {
      rows_[r] = chart_[first.a + i + r * stride_];
      rows_[stride_ + r] = chart_[first.b + i + r * (1 - stride_)];
    }
    return {rows_, rows_ + stride_, count};
  }

  const ArcMatrix<W> arcs_;
  const double floor_;
  const Index words_, stride_, plane_;
  W* const chart_;
  W *const rows_, *const partial_sums_;  // Working memory.
  mutable bool has_extremes_ = false;
};

}  // namespace ARCWISE_ISA
}  // namespace arcwise::tree
