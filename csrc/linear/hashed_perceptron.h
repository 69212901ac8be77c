// The averaged perceptron's weights, over hashed features. Whole numbers throughout, so that a seed
// gives the same model on every machine.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "linear/hashed_features.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace arcwise::hashed {

// One update. Averages keep three binary places below it.
inline constexpr int kStep = 8;

class Perceptron {
 public:
  Perceptron(int bits, Index row_width)
      : bits_(bits),
        size_((Index{1} << bits) + row_width),
        weights_(zeros<Weight>(size_)),
        lags_(zeros<std::int64_t>(size_)) {}

  Table table() const { return {weights_.get(), bits_}; }
  Index size() const { return size_; }

  // Ends one example.
  void tick() { ++clock_; }

  template <int alignment>
  void update(const Features<alignment>& features, Index choice, int step) {
    for (const Weight* row : features.rows()) {
      __builtin_prefetch(&lags_[row - weights_.get() + choice], 1);
    }
    for (const Weight* row : features.rows()) {
      const Index i = row - weights_.get() + choice;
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
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  template <class T>
  using Block = std::unique_ptr<T[], Free>;

  // Reads are scattered, so with small pages most of them would miss the address cache.
  template <class T>
  static Block<T> zeros(Index count) {
    constexpr Index kHugePage = 2 << 20;
    const Index bytes = round_up(count * static_cast<Index>(sizeof(T)), kHugePage);
    Block<T> block(static_cast<T*>(std::aligned_alloc(kHugePage, bytes)));
    if (!block) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(block.get(), bytes, MADV_HUGEPAGE);
#endif
    fill<T>(block.get(), count, 0);
    return block;
  }

  const int bits_;
  const Index size_;
  const Block<Weight> weights_;
  const Block<std::int64_t> lags_;  // Σ change × its time: what the mean lacks, times the clock.
  std::int64_t clock_ = 0;
};

}  // namespace arcwise::hashed
