// Chu-Liu/Edmonds on the CPU: the passes over rows of arcs. The algorithm is in contraction.h.
#include "core/scratch.h"
#include "core/simd.h"
#include "tree/contraction.h"
#include "tree/kernels.h"

namespace arcwise::tree {
namespace {

// Finds each word's best head among the other words. False on NaN or +inf.
template <class T>
bool choose_heads(Arcs<T> arcs, Id* heads, T* scores) {
  const Vec<T> forbidden = splat(-kInfinity<T>);
  Mask<T> valid = ~Mask<T>{};
  Vec<T> own_column{};
  for (Index word = 1; word <= arcs.words; ++word, own_column += 1) {
    const T* into = arcs.into(word);
    ArgMax<T> best;
    for_each_vector(into + 1, arcs.words, padded<T>(arcs.words), -kInfinity<T>,
                    [&](Index, Vec<T> row) {
                      row = best.next() == own_column ? forbidden : row;
                      valid &= row < kInfinity<T>;
                      best.add(row);
                    });
    valid &= splat(into[0]) < kInfinity<T>;
    const auto [score, column] = best.result();
    heads[word] = static_cast<Id>(column + 1);
    scores[word] = score;
  }
  return all(valid);
}

// Doubles every word's pointer up the tree until all rest on the root. Overwrites `above`.
bool all_reach_root(Id* above, Index words) {
  above[0] = 0;
  for (Index reach = 1;; reach *= 2) {
    Id any = 0;
    for (Index word = 1; word <= words; ++word) any |= above[word] = above[above[word]];
    if (any == 0) return true;
    if (2 * reach >= words) return false;
  }
}

template <class Score>
ARCWISE_INLINE void merge(const Score* from, Index words, double factor, double offset,
                          bool is_first, double* row) {
  const auto take = [&](Index j, Vec<double> scores) {
    scores = scores * factor - offset;
    store(row + j, is_first ? scores : max(scores, load(row + j)));
  };
  Index j = 0;
  for (; j + kLanes<double> <= words; j += kLanes<double>) take(j, load_doubles(from + j));
  if (j == words) return;
  Score rest[kLanes<Score>];
  store(rest, load_first(from + j, words - j, -kInfinity<Score>));
  take(j, load_doubles(rest));
}

template <class T>
Outcome contract_cycles(Arcs<T> arcs, bool single_root, const Id* best_heads, const T* scores,
                        Index* heads, Scratch& scratch) {
  const Index words = arcs.words, step = padded<double>(words);
  Contraction<T> nodes(words, single_root, scratch);
  for (Id word = 1; word <= words; ++word) {
    nodes.set_word(word, best_heads[word], scores[word], arcs(word, 0));
  }
  if (!nodes.start()) return Outcome::no_structure;
  while (const Id id = nodes.next_cycle()) {
    const auto& cycle = nodes[id];
    double* row = scratch.take<double>(step);
    for (Id i = 0; i < cycle.size; ++i) {
      const auto& member = nodes[cycle.members[i]];
      if (member.row) {
        merge(member.row, words, 1, member.offset, i == 0, row);
      } else {
        merge(arcs.into(cycle.members[i]) + 1, words, nodes.kShrink, member.offset, i == 0, row);
      }
    }
    for (Id i = 0; i < cycle.size; ++i) {
      if (cycle.members[i] <= words) row[cycle.members[i] - 1] = nodes.kInside;
    }
    ArgMax<double> best;
    for (Index j = 0; j < step; j += kLanes<double>) {
      const Vec<double> merged = load(row + j);
      best.add(merged == nodes.kInside ? splat(nodes.kNone) : merged);
    }
    const auto [score, column] = best.result();
    if (!nodes.settle(row, static_cast<Id>(column + 1), score)) return Outcome::no_structure;
  }
  if (!nodes.expand(arcs)) return Outcome::no_structure;
  for (Id word = 1; word <= words; ++word) heads[word] = nodes[word].head;
  return Outcome::ok;
}

}  // namespace

template <Isa, class T>
Outcome chu_liu_edmonds(Arcs<T> arcs, bool single_root, Index* heads) {
  const Index words = arcs.words;
  Scratch scratch;
  Id* word_heads = scratch.take<Id>(2 * (words + 1));
  Id* above = word_heads + words + 1;
  T* scores = scratch.take<T>(words + 1);
  if (!choose_heads(arcs, word_heads, scores)) return Outcome::invalid_score;

  // A trained model's favourite heads nearly always form a tree already.
  Index roots = 0;
  bool all_permitted = true;
  for (Index word = 1; word <= words; ++word) {
    const T root = arcs.into(word)[0];
    const bool takes_root = root >= scores[word];
    heads[word] = above[word] = word_heads[word] * !takes_root;
    roots += takes_root;
    all_permitted &= greater(root, scores[word]) > -kInfinity<T>;
  }
  if (!all_permitted) return Outcome::no_structure;
  if ((roots == 1 || !single_root) && all_reach_root(above, words)) return Outcome::ok;
  return contract_cycles(arcs, single_root, word_heads, scores, heads, scratch);
}

ARCWISE_INSTANTIATE(chu_liu_edmonds);

}  // namespace arcwise::tree
