// The move rules of three transition systems, on one kind of configuration. In each system, every
// run of permitted moves ends in one tree with one root.
#pragma once

#include "core/base.h"

namespace arcwise::transition {

inline constexpr Index kMaxWords = 1 << 20;
inline constexpr Index kMaxLabels = 1 << 20;

using Word = std::int32_t;  // A position in the sentence: 0 is the root, and -1 is no word.

enum class System { arc_standard, arc_eager, swap };
enum Move { shift, reduce_or_swap, left_arc, right_arc };

// Actions number the moves: 0, 1, and then 2 + 2 * label and 3 + 2 * label for the arcs.
ARCWISE_INLINE Move move_of(Index action) { return Move(action < 2 ? action : 2 + (action & 1)); }
ARCWISE_INLINE Index label_of(Index action) { return (action >> 1) - 1; }
ARCWISE_INLINE Index action_of(Move move, Index label) {
  return move + (move < left_arc ? 0 : 2 * label);
}

// The stack and the buffer share one array: the stack is words[0, depth) and the buffer is
// words[next, length]. The arcs are kept apart, by whoever needs them.
struct Configuration {
  Word* words;
  Word length, depth = 1, next = 1;
  Word unattached = 0;  // Arc-eager: the words on the stack that have no head yet.

  Configuration() = default;
  ARCWISE_INLINE Configuration(Word* storage, Word sentence_length)
      : words(storage), length(sentence_length) {
    for (Word word = 0; word <= length; ++word) words[word] = word;
  }

  ARCWISE_INLINE Word buffered() const { return length + 1 - next; }
  ARCWISE_INLINE Word stack(Word i) const { return i < depth ? words[depth - 1 - i] : -1; }
  ARCWISE_INLINE Word buffer(Word i) const { return i < buffered() ? words[next + i] : -1; }
  ARCWISE_INLINE Word& top() const { return words[depth - 1]; }
  ARCWISE_INLINE Word& second() const { return words[depth - 2]; }
  ARCWISE_INLINE Word front() const { return words[next]; }
  ARCWISE_INLINE void push() { words[depth++] = words[next++]; }
};

// `Arcs` has attach(head, dependent, label) and has_head(word).

// Nivre (2004). Arcs join the two top words. The root takes the last word left.
struct ArcStandard {
  ARCWISE_INLINE static bool is_final(const Configuration& c) {
    return c.depth == 1 && c.buffered() == 0;
  }

  template <class Arcs>
  ARCWISE_INLINE static bool permits(const Configuration& c, const Arcs&, Move move) {
    if (move == shift) return c.buffered() > 0;
    if (move == left_arc) return c.depth > 2;
    return move == right_arc && (c.depth > 2 || (c.depth == 2 && c.buffered() == 0));
  }

  template <class Arcs>
  ARCWISE_INLINE static void apply(Configuration& c, Arcs& arcs, Move move, Index label) {
    if (move == shift) return c.push();
    const Word head = move == left_arc ? c.top() : c.second();
    arcs.attach(head, c.top() + c.second() - head, label);
    --c.depth;
    c.top() = head;
  }
};

// Nivre (2009). Arc-standard, and the second word may go back to the buffer, once for each pair.
struct Swap : ArcStandard {
  template <class Arcs>
  ARCWISE_INLINE static bool permits(const Configuration& c, const Arcs& arcs, Move move) {
    if (move == reduce_or_swap) return c.depth > 2 && c.second() < c.top();
    return ArcStandard::permits(c, arcs, move);
  }

  template <class Arcs>
  ARCWISE_INLINE static void apply(Configuration& c, Arcs& arcs, Move move, Index label) {
    if (move != reduce_or_swap) return ArcStandard::apply(c, arcs, move, label);
    const Word displaced = c.second();
    c.second() = c.top();
    --c.depth;
    c.words[--c.next] = displaced;
  }
};

// Nivre (2003). Arcs join the top word and the front of the buffer. Two constraints ensure a tree:
// the root's child is never reduced, and the last word leaves the buffer only by a right arc, once
// every word on the stack has a head.
struct ArcEager {
  ARCWISE_INLINE static bool is_final(const Configuration& c) { return c.buffered() == 0; }

  template <class Arcs>
  ARCWISE_INLINE static bool permits(const Configuration& c, const Arcs& arcs, Move move) {
    if (is_final(c)) return false;
    if (move == shift) return c.buffered() > 1;
    if (move == right_arc) return c.buffered() > 1 || c.unattached == 0;
    if (move == left_arc) return c.depth > 1 && !arcs.has_head(c.top());
    return c.depth > 2 && arcs.has_head(c.top());
  }

  template <class Arcs>
  ARCWISE_INLINE static void apply(Configuration& c, Arcs& arcs, Move move, Index label) {
    if (move == left_arc) arcs.attach(c.front(), c.top(), label);
    if (move == right_arc) arcs.attach(c.top(), c.front(), label);
    c.unattached += (move == shift) - (move == left_arc);
    if (move == shift || move == right_arc) {
      c.push();
    } else {
      --c.depth;
    }
  }
};

template <class Body>
decltype(auto) with_rules(System system, const Body& body) {
  if (system == System::arc_eager) return body(ArcEager{});
  if (system == System::swap) return body(Swap{});
  return body(ArcStandard{});
}

}  // namespace arcwise::transition
