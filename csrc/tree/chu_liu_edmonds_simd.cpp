// The maximum spanning arborescence (Chu and Liu, 1965; Edmonds, 1967) in O(n²) (Tarjan, 1977).
//
// Every node takes its best incoming arc. A cycle is contracted to a new node, whose arcs score
// what they gain over the arc of the cycle that they would replace. When no cycle is left, the
// contractions are undone.
//
// For a single root, nodes choose among arcs from words only (Gabow and Tarjan, 1984), except the
// one node that gains most from the root. No tree scores more than those choices, so they are the
// answer as soon as they form one.
#include "core/scratch.h"
#include "core/simd.h"
#include "tree/kernels.h"

namespace arcwise::tree {
namespace {

using Id = std::int32_t;  // Words are 1 to n, and contracted cycles follow them.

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

template <class T>
class Contraction {
 public:
  Contraction(Arcs<T> arcs, bool single_root, const Id* heads, const T* scores, Scratch& scratch)
      : arcs_(arcs),
        words_(static_cast<Id>(arcs.words)),
        last_(words_),
        single_root_(single_root),
        scratch_(scratch),
        nodes_(scratch.take<Node>(2 * words_)),
        tops_(scratch.take<Id>(2 * words_)),
        marks_(scratch.take<Mark>(2 * words_)),
        path_(scratch.take<Id>(words_)),
        members_(scratch.take<Id>(2 * words_)),
        unused_members_(members_) {
    for (Id word = 1; word <= words_; ++word) {
      nodes_[word] = {kShrink * scores[word], kShrink * arcs.into(word)[0], heads[word]};
      tops_[word] = word;
    }
  }

  Outcome solve(Index* heads) {
    for (Id word = 1; word <= words_; ++word) {
      if (!offer_root(word)) return Outcome::no_structure;
    }
    for (Id searched_for = -1; searched_for != rooted_;) {
      searched_for = rooted_;
      if (!contract_cycles()) return Outcome::no_structure;
    }
    if (single_root_ && nodes_[rooted_].root == kNone) return Outcome::no_structure;
    expand();
    for (Id word = 1; word <= words_; ++word) heads[word] = nodes_[word].head;
    return Outcome::ok;
  }

 private:
  // Scores are doubles, shrunk if need be so that no chain of differences overflows.
  static constexpr double kShrink = sizeof(T) == 4 ? 1 : 0x1p-16;
  static constexpr double kNone = -kInfinity<double>;
  // In a cycle's row, marks its own words. Taking maxima carries the mark to outer cycles.
  static constexpr double kInside = kInfinity<double>;

  enum Mark : std::uint8_t { unseen, on_path, reaches_root };

  struct Node {
    double best;  // The best arc from a word outside.
    double root;  // The arc from the root.
    Id head;      // The word of `best`, or 0 once the root is chosen for good.
    Id size = 0;
    const Id* members = nullptr;
    double* row = nullptr;  // A cycle's arcs from words 1 to n.
    double offset = 0;      // What the cycle that holds this node took off its arcs.
  };

  // Lets a new node take the root arc. False if it is now clear that no tree exists.
  bool offer_root(Id id) {
    Node& node = nodes_[id];
    if (!single_root_) {
      if (node.root >= node.best) node.head = 0;
      return node.root != kNone || node.best != kNone;
    }
    if (node.best == kNone && gain_ == kInfinity<double>) return false;
    const double gain = node.best == kNone ? kInfinity<double> : node.root - node.best;
    if (gain > gain_ || rooted_ == 0) {
      gain_ = gain;
      rooted_ = id;
    }
    return true;
  }

  // Follows the chosen arcs up from every node. Stops early if the root moves to another node.
  bool contract_cycles() {
    const Id rooted = rooted_;
    fill(marks_, last_ + 1, unseen);
    for (Id word = 1; word <= words_; ++word) {
      Id depth = 0;
      for (Id id = top_of(word); marks_[id] != reaches_root;) {
        if (marks_[id] == on_path) {
          const Id end = depth;
          while (path_[--depth] != id) {
          }
          id = contract(path_ + depth, end - depth);
          if (!offer_root(id)) return false;
          if (rooted_ != rooted) return true;
        }
        marks_[id] = on_path;
        path_[depth++] = id;
        if (id == rooted || nodes_[id].head == 0) break;
        id = top_of(nodes_[id].head);
      }
      while (depth > 0) marks_[path_[--depth]] = reaches_root;
    }
    return true;
  }

  Id contract(const Id* cycle, Id size) {
    const Id id = ++last_;
    const Index step = padded<double>(words_);
    Node& node = nodes_[id] = {kNone, kNone, 0, size, unused_members_, scratch_.take<double>(step)};
    tops_[id] = id;
    // Offsets are relative to the weakest arc, which keeps the likeliest place of entry exact.
    double weakest = kInfinity<double>;
    for (Id i = 0; i < size; ++i) weakest = lesser(weakest, nodes_[cycle[i]].best);
    for (Id i = 0; i < size; ++i) {
      Node& member = nodes_[cycle[i]];
      *unused_members_++ = cycle[i];
      tops_[cycle[i]] = id;
      member.offset = member.best - weakest;
      node.root = greater(node.root, member.root - member.offset);
      if (member.row) {
        merge(member.row, 1, member.offset, i == 0, node.row);
      } else {
        merge(arcs_.into(cycle[i]) + 1, kShrink, member.offset, i == 0, node.row);
      }
    }
    for (Id i = 0; i < size; ++i) {
      if (cycle[i] <= words_) node.row[cycle[i] - 1] = kInside;
    }
    ArgMax<double> best;
    for (Index j = 0; j < step; j += kLanes<double>) {
      const Vec<double> row = load(node.row + j);
      best.add(row == kInside ? splat(kNone) : row);
    }
    const auto [score, column] = best.result();
    node.best = score;
    node.head = static_cast<Id>(column + 1);
    return id;
  }

  template <class Score>
  ARCWISE_INLINE void merge(const Score* from, double factor, double offset, bool is_first,
                            double* row) const {
    const auto take = [&](Index j, Vec<double> scores) {
      scores = scores * factor - offset;
      store(row + j, is_first ? scores : max(scores, load(row + j)));
    };
    const Index words = words_;
    Index j = 0;
    for (; j + kLanes<double> <= words; j += kLanes<double>) take(j, load_doubles(from + j));
    if (j == words) return;
    Score rest[kLanes<Score>];
    store(rest, load_first(from + j, words - j, -kInfinity<Score>));
    take(j, load_doubles(rest));
  }

  // The arc that enters a cycle replaces the arc of the member where it scores best.
  void expand() {
    if (single_root_) nodes_[rooted_].head = 0;
    for (Id id = last_; id > words_; --id) {
      const Node& node = nodes_[id];
      Id entry = node.members[0];
      double top = kNone;
      for (Id i = 0; i < node.size; ++i) {
        const Id member = node.members[i];
        const double score = arc(member, node.head) - nodes_[member].offset;
        entry = score > top ? member : entry;
        top = greater(score, top);
      }
      nodes_[entry].head = node.head;
    }
  }

  double arc(Id id, Id head) const {
    if (head == 0) return nodes_[id].root;
    return id > words_ ? nodes_[id].row[head - 1] : kShrink * arcs_.into(id)[head];
  }

  Id top_of(Id id) {
    while (tops_[id] != id) id = tops_[id] = tops_[tops_[id]];
    return id;
  }

  const Arcs<T> arcs_;
  const Id words_;
  Id last_;
  const bool single_root_;
  Id rooted_ = 0;  // For a single root: the node that takes it, and what it gains.
  double gain_ = kNone;
  Scratch& scratch_;
  Node* const nodes_;
  Id* const tops_;  // Union-find: leads to the outermost cycle around a node.
  Mark* const marks_;
  Id* const path_;
  Id* const members_;
  Id* unused_members_;
};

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
  return Contraction<T>(arcs, single_root, word_heads, scores, scratch).solve(heads);
}

ARCWISE_INSTANTIATE(chu_liu_edmonds);

}  // namespace arcwise::tree
