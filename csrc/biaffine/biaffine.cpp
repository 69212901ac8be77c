#include "biaffine/kernels.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/scratch.h"

namespace arcwise::biaffine {
namespace {

// Calls body(begin, end) on blocks of words that fit the cache and share evenly among threads.
template <class T, class Body>
void for_each_block(const Batch<T>& batch, Index words, const Body& body) {
  constexpr Index kMostWords = 256, kLeastWords = 16, kTile = 8;
  const double cycles = static_cast<double>(words * batch.labels) *
                        static_cast<double>(batch.weight_columns()) *
                        static_cast<double>(batch.weight_rows() + batch.width) / 16;
  const Index even = round_up(ceil_div(words, kMostWords), threads_for(cycles));
  const Index blocks = lesser(even, ceil_div(words, kLeastWords));
  const auto bound = [&](Index i) { return lesser(round_up(i * words / blocks, kTile), words); };
  parallel_for(blocks, cycles, [&](Index i) { body(bound(i), bound(i + 1)); });
}

template <class T>
Index live_words(const Batch<T>& batch) {
  Index words = batch.size;
  for (Index item = 0; item < batch.size; ++item) words += batch.lengths[item];
  return words;
}

// A counting sort of each sentence's arcs by head.
template <class T>
Families group_by_head(const Batch<T>& batch, const Index* heads, Scratch& scratch) {
  const Index most = live_words(batch);
  Index* parents = scratch.take<Index>(most);
  Index* first = scratch.take<Index>(most + 1);
  Index* dependents = scratch.take<Index>(most);
  Index* head_of = scratch.take<Index>(batch.width);
  Index* place = scratch.take<Index>(batch.width);
  Index size = first[0] = 0;
  for (Index item = 0; item < batch.size; ++item) {
    const Index base = item * batch.width, live = batch.lengths[item] + 1;
    fill<Index>(place, live, 0);
    for (Index d = 0; d < live; ++d) {
      const Index head = head_of[d] = heads[base + d];
      if (head < -1 || head >= live) {
        refuse("heads[", item, ", ", d, "] is ", head, "; expected -1 to ", live - 1);
      }
      if (head >= 0) ++place[head];
    }
    for (Index h = 0; h < live; ++h) {
      if (place[h] == 0) continue;
      parents[size] = base + h;
      first[size + 1] = first[size] + place[h];
      place[h] = first[size++];
    }
    for (Index d = 0; d < live; ++d) {
      if (head_of[d] >= 0) dependents[place[head_of[d]]++] = base + d;
    }
  }
  return {size, parents, first, dependents};
}

}  // namespace

template <class T>
void pair_scores(const Batch<T>& batch, T padding, T* out) {
  Scratch scratch;
  const Index count = live_words(batch);
  Index* words = scratch.take<Index>(count);
  for (Index item = 0, next = 0; item < batch.size; ++item) {
    for (Index d = 0; d <= batch.lengths[item]; ++d) words[next++] = item * batch.width + d;
  }
  const auto score = ARCWISE_DISPATCH(score_pairs, T);
  for_each_block(batch, count, [&](Index begin, Index end) {
    score(batch, words + begin, end - begin, padding, out);
  });
}

template <class T>
void label_scores(const Batch<T>& batch, const Index* heads, T* out) {
  Scratch scratch;
  const Families all = group_by_head(batch, heads, scratch);
  fill(out, batch.size * batch.width * batch.labels, T(0));
  const auto score = ARCWISE_DISPATCH(score_labels, T);
  for_each_block(batch, all.size, [&](Index begin, Index end) {
    score(batch, {end - begin, all.heads + begin, all.first + begin, all.dependents}, out);
  });
}

ARCWISE_INSTANTIATE_FRONT(pair_scores);
ARCWISE_INSTANTIATE_FRONT(label_scores);

}  // namespace arcwise::biaffine
