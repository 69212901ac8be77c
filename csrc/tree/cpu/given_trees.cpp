// Functions of given trees.
#include "core/errors.h"
#include "core/isa.h"
#include "core/scratch.h"
#include "tree/cpu/reach.h"
#include "tree/cpu/restrict_row.h"
#include "tree/gold.h"
#include "tree/is_tree.h"

namespace arcwise::tree {
namespace {

template <class Visit>
void for_each_arc(Index item, const Index* heads, Index words, const Visit& visit) {
  for (Index word = 1; word <= words; ++word) {
    const Index head = heads[word];
    if (head < 0 || head > words) {
      refuse("heads[", item, ", ", word, "] is ", head, " at a live position; expected 0 to ",
             words,
             head == -1 && word == words ? ". Position 0 is the root: put -1 before a column from "
                                           "CoNLL-U, and pass lengths for padding"
                                         : "");
    }
    if (head != word) visit(word, head);
  }
}

constexpr Index kMaxShortWords = 63;  // A set of words is the bits of an integer.

// Two arcs cross if one has a single end strictly inside the other, and they share no end.
bool has_crossing(const Index* heads, Index words) {
  // The arcs, by their dependents, with an end at each position, and with a single end up to it.
  std::uint64_t touching[kMaxShortWords + 1], open[kMaxShortWords + 1], crossing = 0;
  for (Index word = 0; word <= words; ++word) touching[word] = std::uint64_t{word > 0} << word;
  for (Index word = 1; word <= words; ++word) touching[heads[word]] |= std::uint64_t{1} << word;
  open[0] = touching[0];
  for (Index word = 1; word <= words; ++word) open[word] = open[word - 1] ^ touching[word];
  for (Index word = 1; word <= words; ++word) {
    const Index head = heads[word];
    crossing |= (open[word] ^ open[head]) & ~(touching[word] | touching[head]);
  }
  return crossing != 0;
}

// The general test mispredicts a branch at nearly every word.
bool is_short_tree(const Index* heads, Index words, Kind kind) {
  std::uint8_t above[kMaxShortWords + 1 + kReachBlock];
  Index roots = 0;
  for (Index word = 1; word <= words; ++word) {
    if (heads[word] < 0 || heads[word] > words) return false;
    above[word] = static_cast<std::uint8_t>(heads[word]);
    roots += heads[word] == 0;
  }
  if (kind.single_root && roots > 1) return false;
  return !(kind.projective && has_crossing(heads, words)) && all_reach_root(above, words);
}

}  // namespace

bool is_tree(const Index* heads, Index words, Kind kind) {
  if (words <= kMaxShortWords) return is_short_tree(heads, words, kind);
  Scratch scratch;
  return is_tree(heads, words, kind, scratch.take<Subtree>(words + 1));
}

template <class T>
void score(const Batch<T>& batch, const Index* heads, CompensatedSum* out) {
  for (Index item = 0; item < batch.size; ++item, heads += batch.width) {
    const Arcs<T> arcs = batch[item];
    if (is_tree(heads, arcs.words, batch.kind)) {
      out[item] = arcs.score(heads);
    } else {
      for_each_arc(item, heads, arcs.words, [](Index, Index) {});
      out[item] = CompensatedSum(-kInfinity<double>);
    }
  }
}

void check_heads(Index size, Index width, const Index* lengths, const Index* heads) {
  for (Index item = 0; item < size; ++item) {
    for_each_arc(item, heads + item * width, lengths[item], [](Index, Index) {});
  }
}

template <class T>
Batch<T> restricted(const Batch<T>& batch, const Flag* permitted, Scratch& scratch) {
  T* scores = scratch.take<T>(batch.size * batch.width * batch.width);
  for (Index item = 0; item < batch.size; ++item) {
    const Index words = batch.lengths[item];
    for (Index word = 1; word <= words; ++word) {
      const Index first = (item * batch.width + word) * batch.width;
      restrict_row(batch.scores + first, permitted + first, words + 1, scores + first);
    }
  }
  Batch<T> result = batch;
  result.scores = scores;
  return result;
}

template <class T>
void add_observed(const Batch<T>& batch, const Observed<T>& trees, T* out) {
  for (Index row = 0; row < batch.size * trees.count; ++row) {
    const Index item = row / trees.count, words = batch.lengths[item];
    const Index* heads = trees.values + row * batch.width;
    if (words == 0 || heads[1] == -1) continue;
    for_each_arc(item, heads, words, [&](Index word, Index head) {
      out[(item * batch.width + word) * batch.width + head] += trees.weights[row];
    });
  }
}

ARCWISE_INSTANTIATE_FRONT(score);
ARCWISE_INSTANTIATE_FRONT(restricted);
ARCWISE_INSTANTIATE_FRONT(add_observed);

}  // namespace arcwise::tree
