// The arcs that a parser has built so far, and the words that its features look at.
#pragma once

#include <array>

#include "transition/systems.h"

namespace arcwise::transition {

struct Node {
  Word head = -1, label = -1;
  Word left[2] = {-1, -1};  // The two outermost children on each side, outermost first.
  Word right[2] = {-1, -1};
};

// Every accessor takes -1 for no word, and gives -1.
struct PartialTree {
  Node* nodes;

  ARCWISE_INLINE Word head(Word word) const { return word < 0 ? -1 : nodes[word].head; }
  ARCWISE_INLINE Word left(Word word, int rank) const {
    return word < 0 ? -1 : nodes[word].left[rank];
  }
  ARCWISE_INLINE Word right(Word word, int rank) const {
    return word < 0 ? -1 : nodes[word].right[rank];
  }
  ARCWISE_INLINE bool has_head(Word word) const { return nodes[word].head >= 0; }

  // With swaps, children arrive in any order.
  ARCWISE_INLINE void attach(Word head, Word dependent, Index label) {
    nodes[dependent].head = head;
    nodes[dependent].label = static_cast<Word>(label);
    const bool is_left = dependent < head;
    Word* outer = is_left ? nodes[head].left : nodes[head].right;
    const auto passes = [&](Word other) { return other < 0 || (dependent < other) == is_left; };
    if (passes(outer[0])) {
      outer[1] = outer[0];
      outer[0] = dependent;
    } else if (passes(outer[1])) {
      outer[1] = dependent;
    }
  }
};

// The 18 positions of Chen and Manning (2014), and four that matter to arc-eager.
inline constexpr std::array kContextNames = {
    "s0",       "s1",       "s2",       "b0",       "b1",    "b2",    "s0.l1", "s0.l2",
    "s0.r1",    "s0.r2",    "s0.l1.l1", "s0.r1.r1", "s1.l1", "s1.l2", "s1.r1", "s1.r2",
    "s1.l1.l1", "s1.r1.r1", "b0.l1",    "b0.l2",    "s0.h",  "s0.h.h"};

ARCWISE_INLINE void write_context(const Configuration& c, PartialTree tree, Index* out) {
  for (Word i = 0; i < 3; ++i) *out++ = c.stack(i);
  for (Word i = 0; i < 3; ++i) *out++ = c.buffer(i);
  for (Word i = 0; i < 2; ++i) {
    const Word word = c.stack(i);
    for (int rank = 0; rank < 2; ++rank) *out++ = tree.left(word, rank);
    for (int rank = 0; rank < 2; ++rank) *out++ = tree.right(word, rank);
    *out++ = tree.left(tree.left(word, 0), 0);
    *out++ = tree.right(tree.right(word, 0), 0);
  }
  for (int rank = 0; rank < 2; ++rank) *out++ = tree.left(c.buffer(0), rank);
  *out++ = tree.head(c.stack(0));
  *out++ = tree.head(tree.head(c.stack(0)));
}

}  // namespace arcwise::transition
