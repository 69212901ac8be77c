// A GPU on the host, for the tests: the names of intrinsics.cuh, with a fiber for each thread.
#pragma once

#include <cmath>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "core/base.h"

#define ARCWISE_DEVICE inline
#define ARCWISE_UNROLL(...)

namespace arcwise::cuda {

struct Site {
  Site(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}

  const char* file;
  int line;
};

int thread_rank();
int block_size();
void barrier(Site site);
std::uint32_t shuffle_word(std::uint32_t word, int source, int lanes);

using std::exp, std::frexp, std::ldexp, std::log, std::log1p, std::memcpy;

inline constexpr bool kHasTensorCores = true;

// Rounds as the cores do. Each lane has 8 of the sums.
class TensorSums {
 public:
  template <bool split_a, bool split_b>
  void add(const float* a, const float* b, int step) {
    for (int i = 0; i < 8; ++i) {
      for (int k = 0; k < 8; ++k) {
        const float x = a[row() * step + k], y = b[column(i) * step + k];
        if (split_a) sums_[i] += tf32(x - tf32(x)) * tf32(y);
        if (split_b) sums_[i] += tf32(x) * tf32(y - tf32(y));
        sums_[i] += tf32(x) * tf32(y);
      }
    }
  }

  void store(float* out, int step) const {
    for (int i = 0; i < 8; ++i) out[row() * step + column(i)] = sums_[i];
  }

 private:
  int row() const { return lane_ / 2; }
  int column(int i) const { return lane_ % 2 * 8 + i; }
  static float tf32(float value) {
    const auto bits = __builtin_bit_cast(std::uint32_t, value);
    return std::isnan(value) ? value : __builtin_bit_cast(float, (bits + 0x1000) & ~0x1fffu);
  }

  const int lane_ = thread_rank() % 32;
  float sums_[8] = {};
};

inline float float_from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31, mantissa = bits & 1023;
  const float size = exponent == 31 ? (mantissa ? kNaN<float> : kInfinity<float>)
                     : exponent     ? ldexp(1024.0f + mantissa, exponent - 25)
                                    : ldexp(1.0f * mantissa, -24);
  return bits >> 15 ? -size : size;
}

namespace emulation {

struct Options {
  int order =
      0;  // Threads and blocks run first to last (0), last to first (1), or shuffled by this.
  Index shared_bytes = 48 << 10;
  Index workspace_bytes = 1 << 20;
  std::string removed_barrier;  // As "file:line", to show that the tests would miss it.
};

Options& options();
std::vector<std::string> take_barriers_reached();

// Runs body(block, shared) in every thread of every block. Throws if threads wait at different
// barriers or wait for ever, after which the emulation cannot be used again.
void run(Index blocks, int threads, Index shared_bytes,
         const std::function<void(Index, char*)>& body);

}  // namespace emulation
}  // namespace arcwise::cuda
