// The averaged perceptron's weights, over hashed features. Whole numbers throughout, so that a seed
// gives the same model on every machine.
#pragma once

#include <algorithm>

#include "linear/floats.h"
#include "linear/hashed_features.h"

namespace arcwise::hashed {

// One update. Averages keep three binary places below it.
inline constexpr int kStep = 8;

class Perceptron {
 public:
  Perceptron(int bits, Index row_width)
      : bits_(bits), size_((Index{1} << bits) + row_width), weights_(size_), lags_(size_) {}

  Table table() const { return {weights_.data(), bits_}; }
  Index size() const { return size_; }

  // Ends one example.
  void tick() { ++clock_; }

  template <int alignment>
  void update(const Features<alignment>& features, Index choice, int step) {
    for (const Weight* row : features.rows()) {
      __builtin_prefetch(&lags_[row - weights_.data() + choice], 1);
    }
    for (const Weight* row : features.rows()) {
      const Index i = row - weights_.data() + choice;
      const int changed = std::clamp(weights_[i] + step, -kMaxWeight, kMaxWeight);
      lags_[i] += clock_ * (changed - weights_[i]);
      weights_[i] = static_cast<Weight>(changed);
    }
  }

  // Writes each weight's mean over all examples so far, to the nearest whole number.
  void average(Weight* means) const {
    for (Index i = 0; i < size_; ++i) {
      const std::int64_t lag = lags_[i], half = lag < 0 ? -clock_ / 2 : clock_ / 2;
      means[i] = static_cast<Weight>(weights_[i] - (lag ? (lag + half) / clock_ : 0));
    }
  }

 private:
  const int bits_;
  const Index size_;
  linear::Table<Weight> weights_;
  linear::Table<std::int64_t> lags_;  // Σ change × its time: what the mean lacks, times the clock.
  std::int64_t clock_ = 0;
};

}  // namespace arcwise::hashed
