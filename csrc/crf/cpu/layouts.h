// The two ways to put a lattice in vectors. For *_simd.cpp only.
//
// A row is `stride` values: a member's tags at one time. A recurrence goes along it a vector at a
// time, and holds what belongs to a word (a scale, a maximum) in a vector too. So it is written
// once, and a layout says only how to reduce over tags, multiply, read and write.
#pragma once

#include "core/interrupt.h"
#include "crf/cpu/blocks.h"
#include "crf/cpu/strips.h"

namespace arcwise::crf {
inline namespace ARCWISE_ISA {

// A row is one word, with its tags side by side.
template <class T, class Stride>
struct TagPerLane {
  static constexpr int kWords = 1;
  Index tags;
  Stride stride;

  // With a stride that the compiler does not know, for code that gains nothing by it.
  ARCWISE_INLINE TagPerLane<T, Index> general() const { return {tags, stride}; }

  ARCWISE_INLINE static Vec<T> max_over_tags(Vec<T> v) { return max_across(v); }
  ARCWISE_INLINE static Vec<T> sum_over_tags(Vec<T> v) { return sum_across(v); }
  ARCWISE_INLINE static Vec<T> load_words(const T* from) { return splat(*from); }
  ARCWISE_INLINE static void store_words(T* to, Vec<T> v) { *to = v[0]; }
  // What meets offset j of a row, from padded values that all words share.
  ARCWISE_INLINE static Vec<T> load_tags(const T* from, Index j) { return load(from + j); }
  // Which lanes of a row's last vector hold tags.
  ARCWISE_INLINE Mask<T> last_tags() const { return first_lanes<T>(tags - (stride - kLanes<T>)); }

  // A word's values begin at from[offsets[lane]]. Calls use(j, vector) along their row.
  template <class Use>
  ARCWISE_INLINE void read(const T* from, const Index* offsets, const Use& use) const {
    for_each_vector(from + offsets[0], tags, stride, -kInfinity<T>, use);
  }

  // Calls make(j) once along a row, and writes those of its words whose bit is set. `spare` has
  // room for a row.
  template <class Make>
  ARCWISE_INLINE void write(const Make& make, std::uint64_t live, const Index* words, T* to,
                            T* spare) const {
    to = live ? to + words[0] * tags : spare;
    Index j = 0;
    for (; j + kLanes<T> < stride; j += kLanes<T>) store(to + j, make(j));
    store_first(to + j, tags - j, make(j));
  }

  // out = rows · matrix. floor_of(row) is what a sparse matrix's floor gives each tag.
  template <class Semiring, class Floor>
  ARCWISE_INLINE void multiply(const T* rows, Index count, const Packed<T>& matrix, T* out,
                               const Floor& floor_of) const {
    const Strips<T>& strips = matrix.strips;
    if (!strips.is_sparse) {
      return multiply_padded<Semiring>(Product<T>{count,
                                                  stride,
                                                  tags,
                                                  {rows, stride},
                                                  {strips.first->values, 0},
                                                  out,
                                                  stride,
                                                  false,
                                                  true});
    }
    for (Index m = 0; m < count; ++m) {
      const Vec<T> floor = floor_of(rows + m * stride);
      for (Index j = 0; j < stride; j += kLanes<T>) store(out + m * stride + j, floor);
    }
    for (const Strip<T>& strip : strips) {
      multiply_padded<Semiring, true>(Product<T>{count,
                                                 strip.width,
                                                 strip.depth,
                                                 {rows, stride},
                                                 {strip.values, 0},
                                                 out + strip.column,
                                                 stride,
                                                 true,
                                                 true,
                                                 strip.rows});
    }
  }

  // sums[i, j] = Σ over the words of left[i] × right[j]: everywhere, or where `only` has a value.
  // Rows of `sums` are padded. With `per_lane`, each window of a row has a matrix of its own.
  void sum_outer_products(const T* left, const T* right, Index rows, const Packed<T>* only,
                          bool /*per_lane*/, T* sums) const {
    constexpr Index kRowsInCache = 64;
    for (Index row = 0; row < rows; row += kRowsInCache) {
      check_interrupt(static_cast<double>(kRowsInCache * stride * tags / 8));
      const auto add_block = [&](Index i, Index height, Index j, Index width) {
        multiply_padded(Product<T>{height,
                                   width,
                                   min(kRowsInCache, rows - row),
                                   {left + row * stride + i, 1, stride},
                                   {right + row * stride + j, stride},
                                   sums + i * stride + j,
                                   stride,
                                   row > 0});
      };
      if (!only || !only->strips.is_sparse) {
        add_block(0, tags, 0, tags);
        continue;
      }
      for (const Strip<T>& strip : only->strips) {
        for (Index k = 0, run; k < strip.depth; k += run) {
          run = 1;
          while (k + run < strip.depth && strip.rows[k + run] == strip.rows[k] + run) ++run;
          add_block(strip.rows[k], run, strip.column, strip.width);
        }
      }
    }
  }
};

// A row is a vector for each tag, with one window in each lane. No lane is padding and nothing is
// reduced across lanes, which pays where tags are few.
template <class T, class Stride>
struct WindowPerLane {
  static constexpr int kWords = kLanes<T>;
  Stride stride;

  ARCWISE_INLINE WindowPerLane<T, Index> general() const { return {stride}; }

  ARCWISE_INLINE static Vec<T> max_over_tags(Vec<T> v) { return v; }
  ARCWISE_INLINE static Vec<T> sum_over_tags(Vec<T> v) { return v; }
  ARCWISE_INLINE static Vec<T> load_words(const T* from) { return load(from); }
  ARCWISE_INLINE static void store_words(T* to, Vec<T> v) { store(to, v); }
  ARCWISE_INLINE static Vec<T> load_tags(const T* from, Index j) { return splat(from[tag_at(j)]); }
  ARCWISE_INLINE static Mask<T> last_tags() { return ~Mask<T>{}; }

  template <class Use>
  ARCWISE_INLINE void read(const T* from, const Index* offsets, const Use& use) const {
    const T* rows[kWords];
#pragma GCC unroll 16
    for (int lane = 0; lane < kWords; ++lane) rows[lane] = from + offsets[lane];
    for_each_column<T>([&](int lane) { return rows[lane]; }, tag_at(stride),
                       [&](Index tag, Vec<T> v) { use(tag * kWords, v); });
  }

  template <class Make>
  ARCWISE_INLINE void write(const Make& make, std::uint64_t live, const Index* words, T* to,
                            T* spare) const {
    constexpr std::uint64_t kAll = (1 << kWords) - 1;
    for (Index j = 0; j < stride; j += kWords) store(spare + j, make(j));
    if (live == kAll) return write_some(spare, kAll, words, to);
    if (live) write_some(spare, live, words, to);
  }

  template <class Semiring, class Floor>
  ARCWISE_INLINE void multiply(const T* rows, Index count, const Packed<T>& matrix, T* out,
                               const Floor& floor_of) const {
    const Strips<T>& strips = matrix.strips;
    const Index tags = tag_at(stride);
    if constexpr (!std::is_same_v<Stride, Index>) {
      constexpr int height = Stride{} / kWords;
      static_assert(height <= 2 * kWords, "The tags must fit one strip");
      multiply_columns<Semiring, height>(rows, count, tags, strips.first->values, padded<T>(tags),
                                         out);
    } else if (matrix.blocks.count > 0) {
      for (Index at = 0; at < count * stride; at += stride) {
        multiply_blocks<Semiring>(rows + at, matrix.blocks, floor_of(rows + at), out + at);
      }
    } else {
      for (const Strip<T>& strip : strips) {
        const Index columns = min(strip.width, tags - strip.column);
        for (Index j = 0, height; j < columns; j += height) {
          const Index left = columns - j;
          height = left <= kMaxHeight ? left : min<Index>(left / 2, kMaxHeight);
          multiply_some<Semiring>(height, rows, count, tags, strip.values + j, strip.width,
                                  out + (strip.column + j) * kWords);
        }
      }
    }
  }

  [[gnu::noinline]] void sum_outer_products(const T* left, const T* right, Index rows,
                                            const Packed<T>* only, bool per_lane, T* sums) const {
    if (only && only->blocks.count > 0) {
      return sum_in_blocks(left, right, rows, only->blocks, per_lane, sums);
    }
    constexpr Index kRowsInCache = 32;
    const Index tags = tag_at(stride), side = round_up(tags, kSide), columns = padded<T>(tags);
    Scratch scratch;
    Vec<T>* parts = scratch.filled(side * side + kWords, Vec<T>{});
    for (Index row = 0; row < rows; row += kRowsInCache) {
      for (Index i = 0; i < tags; i += kSide) {
        for (Index j = 0; j < tags; j += kSide) {
          sum_tile([&](int k) { return left + row * stride + min(i + k, tags - 1) * kWords; },
                   [&](int k) { return right + row * stride + min(j + k, tags - 1) * kWords; },
                   min(kRowsInCache, rows - row),
                   [&](int a, int b, Vec<T> sum) { parts[(i + a) * side + j + b] += sum; });
        }
      }
    }
    for (Index i = 0; i < tags; ++i) {
      for (Index j = 0; j < tags; j += kWords) {
        Vec<T> square[kWords], total{};
#pragma GCC unroll 16
        for (int k = 0; k < kWords; ++k) square[k] = parts[i * side + j + k];
        transpose(square);
#pragma GCC unroll 16
        for (int lane = 0; lane < kWords; ++lane) {
          if (per_lane) store(sums + (lane * tags + i) * columns + j, square[lane]);
          total += square[lane];
        }
        if (!per_lane) store(sums + i * columns + j, total);
      }
    }
  }

 private:
  static constexpr int kMaxHeight = 12, kSide = 3;  // Of tiles that fit the registers.

  ARCWISE_INLINE static Index tag_at(Index offset) {
    return static_cast<Index>(static_cast<std::uint64_t>(offset) / kWords);
  }

  ARCWISE_INLINE void write_some(const T* __restrict row, std::uint64_t live, const Index* words,
                                 T* __restrict to) const {
    const Index tags = tag_at(stride);
    Index done = 0;
    // The last square may overlap the one before it.
    for (; tags >= kWords && tags - done > kWords / 8; done += kWords) {
      const Index j = min(done, tags - kWords);
      Vec<T> square[kWords];
#pragma GCC unroll 16
      for (int i = 0; i < kWords; ++i) square[i] = load(row + (j + i) * kWords);
      transpose(square);
#pragma GCC unroll 16
      for (int lane = 0; lane < kWords; ++lane) {
        if (live >> lane & 1) store(to + words[lane] * tags + j, square[lane]);
      }
    }
    for (Index j = done; j < tags; ++j) {
#pragma GCC unroll 16
      for (int lane = 0; lane < kWords; ++lane) {
        if (live >> lane & 1) to[words[lane] * tags + j] = row[j * kWords + lane];
      }
    }
  }

  template <class Semiring, int height>
  ARCWISE_INLINE static void multiply_columns(const T* rows, Index count, Index tags,
                                              const T* columns, Index width, T* out) {
    for (Index at = 0; at < count * tags * kWords; at += tags * kWords) {
      multiply_tile<Semiring, height, 1>(
          Product<T>{
              height, kWords, tags, {columns, 1, width}, {rows + at, kWords}, out + at, kWords},
          0, 0);
    }
  }

  // Calls body(height), with that as a constant.
  template <class Body>
  ARCWISE_INLINE static void with_height(Index height, const Body& body) {
    [&]<int... i>(std::integer_sequence<int, i...>) __attribute__((always_inline)) {
      (void)((height == i + 1 && (body(std::integral_constant<int, i + 1>{}), true)) || ...);
    }(std::make_integer_sequence<int, kMaxHeight>{});
  }

  template <class Semiring>
  [[gnu::noinline]] static void multiply_some(Index height, const T* rows, Index count, Index tags,
                                              const T* columns, Index width, T* out) {
    with_height(height, [&](auto fixed) {
      multiply_columns<Semiring, decltype(fixed)::value>(rows, count, tags, columns, width, out);
    });
  }

  template <class Semiring>
  [[gnu::noinline]] static void multiply_blocks(const T* row, const Blocks<T>& blocks, Vec<T> floor,
                                                T* out) {
    static_assert(kMaxTargets <= kMaxHeight);
    for (const Block<T>& block : blocks) {
      with_height(block.width, [&](auto fixed) {
        constexpr int width = decltype(fixed)::value;
        Vec<T> sums[width];
#pragma GCC unroll 16
        for (int j = 0; j < width; ++j) sums[j] = floor;
        for (Index k = 0; k < block.depth; ++k) {
          const Vec<T> source = load(row + block.sources[k] * kWords);
#pragma GCC unroll 16
          for (int j = 0; j < width; ++j) {
            sums[j] = Semiring::add_product(sums[j], splat(block.values[k * width + j]), source);
          }
        }
#pragma GCC unroll 16
        for (int j = 0; j < width; ++j) store(out + block.targets[j] * kWords, sums[j]);
      });
    }
  }

  // Calls use(a, b, Σ over the rows of left_at(a) × right_at(b)), for a and b below kSide.
  template <class Left, class Right, class Use>
  ARCWISE_INLINE void sum_tile(const Left& left_at, const Right& right_at, Index rows,
                               const Use& use) const {
    const T *left[kSide], *right[kSide];
    for (int k = 0; k < kSide; ++k) left[k] = left_at(k), right[k] = right_at(k);
    Vec<T> tile[kSide * kSide] = {};
    for (Index at = 0, step = stride; at < rows * step; at += step) {
#pragma GCC unroll 9
      for (int k = 0; k < kSide * kSide; ++k) {
        tile[k] += load(left[k / kSide] + at) * load(right[k % kSide] + at);
      }
    }
#pragma GCC unroll 9
    for (int k = 0; k < kSide * kSide; ++k) use(k / kSide, k % kSide, tile[k]);
  }

  [[gnu::noinline]] void sum_in_blocks(const T* left, const T* right, Index rows,
                                       const Blocks<T>& blocks, bool per_lane, T* sums) const {
    const Index tags = tag_at(stride), columns = padded<T>(tags), square = tags * columns;
    fill(sums, (per_lane ? kWords : 1) * square, T(0));
    for (const Block<T>& block : blocks) {
      for (Index i = 0; i < block.depth; i += kSide) {
        for (Index j = 0; j < block.width; j += kSide) {
          const auto source = [&](int k) { return block.sources[min(i + k, block.depth - 1)]; };
          const auto target = [&](int k) { return block.targets[min(j + k, block.width - 1)]; };
          sum_tile([&](int k) { return left + source(k) * kWords; },
                   [&](int k) { return right + target(k) * kWords; }, rows,
                   [&](int a, int b, Vec<T> sum) {
                     T* to = sums + source(a) * columns + target(b);
                     if (!per_lane) *to = sum_across(sum)[0];
                     for (int lane = 0; per_lane && lane < kWords; ++lane) {
                       to[lane * square] = sum[lane];
                     }
                   });
        }
      }
    }
  }
};

template <class T>
Plan plan_for(const Packed<T>& matrix, Index tags) {
  const auto share = [](Index part, Index whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  // Past this, the rows of a dense matrix's lanes outgrow the cache.
  constexpr Index kMaxDenseTags = 32;
  constexpr Index kBlockCost = 24;  // In transitions.
  const auto& [strips, blocks] = matrix;
  const double lane_density = blocks.count > 0
                                  ? share(blocks.size + kBlockCost * blocks.count, tags * tags)
                              : strips.is_sparse || tags > kMaxDenseTags ? kInfinity<double>
                                                                         : 1;
  return {tags, kLanes<T>, share(size_of(strips), tags * padded<T>(tags)), lane_density};
}

// Calls body(layout), with a stride that the compiler knows if it is short.
template <class T, class Body>
ARCWISE_INLINE void with_layout(const Group& group, Index tags, Body&& body) {
  if (group.lanes == 1) {
    return with_padded<T>(
        tags, [&]<class Stride>(Stride stride) { body(TagPerLane<T, Stride>{tags, stride}); });
  }
  if (tags == 2) return body(WindowPerLane<T, FixedStride<T, 2>>{});
  if (tags == 3) return body(WindowPerLane<T, FixedStride<T, 3>>{});
  if (tags == 4) return body(WindowPerLane<T, FixedStride<T, 4>>{});
  body(WindowPerLane<T, Index>{tags * kLanes<T>});
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise::crf
