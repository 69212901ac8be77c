// Random choices by weight. For *_simd.cpp only.
#pragma once

#include "core/interrupt.h"
#include "core/scratch.h"
#include "core/terms.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

// The numbers come from SplitMix64 (Steele, Lea and Flood, 2014), keyed by seed, item and draw.
template <class W>
class Sampler {
 public:
  Sampler(const Draws& draws, Index max_terms, Scratch& scratch)
      : key_(mix(mix(draws.seed + kStep) + static_cast<std::uint64_t>(draws.item))),
        shares_(scratch.filled(max_terms + kSlack, Flow<W>{})),
        unused_(scratch.filled(max_terms + kSlack, Flow<W>{})) {}

  void begin(Index draw) {
    check_interrupt(50.0 * static_cast<double>(choices_ + 1));
    choices_ = 0;
    state_ = mix(key_ + static_cast<std::uint64_t>(draw));
  }

  // In [0, 1).
  double uniform() {
    ++choices_;
    return static_cast<double>(mix(state_ += kStep) >> 11) * 0x1p-53;
  }

  // A term, and the quantiles that choose it: those for which low <= quantile × total < high.
  struct Choice {
    Index term;
    double low, high, total;

    bool holds(double quantile) const {
      return (low <= quantile * total) & (quantile * total < high);
    }
  };

  // Never chooses a term of weight zero.
  Choice choose(Terms<W> terms, double quantile) {
    if (terms.count == 1) return {0, 0, 1, 1};
    if constexpr (std::is_same_v<W, double>) {
      return pass(quantile, sum(terms), terms, terms.count);
    } else {
      fill(shares_, terms.count, Flow<W>{});
      distribute(terms, Flow<W>{1}, shares_, unused_);
      return pass(quantile, 1, shares_, terms.count);
    }
  }

  Index operator()(Terms<W> terms) { return choose(terms, uniform()).term; }

 private:
  // The share at which the running sum passes the quantile, or the last that is not zero.
  template <class Shares>
  static Choice pass(double quantile, double total, const Shares& shares, Index count) {
    const double target = quantile * total;
    double low = 0;
    for (Index i = 0; i < count; ++i) {
      const double high = low + value_of(shares[i]);
      if (high > target) return {i, low, high, total};
      low = high;
    }
    Index last = count - 1;
    while (last > 0 && !(value_of(shares[last]) > 0)) --last;
    return {last, 0, 0, total};
  }

  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  const std::uint64_t key_;
  std::uint64_t state_ = 0;
  Index choices_ = 0;  // In this draw.
  Flow<W>* const shares_;
  Flow<W>* const unused_;
};

// Draws structures, `stride` apart, from a chart such as k_best() takes. Most draws meet the same
// nodes in the same order and choose alike, so each step remembers its likeliest choice so far.
template <class W, class Chart>
void draw_from(const Chart& chart, const Draws& draws, Index max_terms, Index* structures,
               Index stride) {
  struct Step {
    Index node = -1;
    typename Sampler<W>::Choice choice{};
  };
  Scratch scratch;
  Sampler<W> sampler(draws, max_terms, scratch);
  const bool remembers = draws.count > 1;
  Step* const steps = scratch.filled(remembers ? chart.max_choices() : 0, Step{});
  for (Index draw = 0; draw < draws.count; ++draw) {
    sampler.begin(draw);
    Step* next = steps;
    const auto choose = [&](Index node, const auto& make_terms) {
      const double quantile = sampler.uniform();
      if (!remembers) return sampler.choose(make_terms(), quantile).term;
      Step& step = *next++;
      if (step.node == node && step.choice.holds(quantile)) return step.choice.term;
      const auto choice = sampler.choose(make_terms(), quantile);
      if (step.node != node || choice.high - choice.low > step.choice.high - step.choice.low) {
        step = {node, choice};
      }
      return choice.term;
    };
    chart.walk(choose, structures + draw * stride);
  }
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise
