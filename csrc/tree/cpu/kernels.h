// The tree kernels. Each takes one non-empty sentence, and writes to its live positions only.
// Several structures are arcs.stride apart.
#pragma once

#include "core/isa.h"
#include "tree/tree.h"

namespace arcwise::tree {

template <class T>
struct Sentence {
  Arcs<T> arcs;
  bool single_root;
  TangentMode mode = TangentMode::none;
  const T* direction = nullptr;  // Laid out like the scores.
};

template <Isa, class T>
Outcome chu_liu_edmonds(Arcs<T> arcs, bool single_root, Index* heads);

template <class T>
struct Decoding {
  Arcs<T> arcs;
  Index* heads;
  Outcome outcome;
};

// Asks for a summary and, unless `out` is null, for weight × marginals, or what the sentence's mode
// makes of them. `out` is a square, `width` wide, with zeros in its padding. Only a finite summary
// writes to it.
template <class T>
struct Inference {
  Sentence<T> sentence;
  Summary* summary;
  T* out;
  Index width;
  T weight;
};

inline constexpr Index kMaxLanes = 16;
// Past this, a chart of lanes outgrows the cache, and one sentence fills the vectors well enough.
inline constexpr Index kMaxLaneWords = 64;
inline constexpr Index kMaxDecodedLaneWords = 31;  // A set of positions is the bits of a lane.

template <Isa, class T>
Index lane_count();

// Several sentences, up to lane_count(), take one SIMD lane each. They must be of one kind, with no
// tangent, from the longest to the shortest, and with one stride. Their padding is read as far as
// the longest goes. Each gets the answer that it would get alone.
template <Isa, class T>
void chu_liu_edmonds_in_lanes(Decoding<T>* group, Index count, bool single_root);
// For valid scores. Returns a bit for each sentence whose tree it found beyond doubt.
template <Isa, class T>
unsigned best_projective(const Decoding<T>* group, Index count, bool single_root);
template <Isa, class T>
void matrix_tree(const Inference<T>* group, Index count);
template <Isa, class T>
void inside_outside(const Inference<T>* group, Index count);

template <Isa, class T>
Outcome sample_spanning(const Sentence<T>& sentence, const Draws& draws, Index* heads);
template <Isa, class T>
Outcome sample_projective(const Sentence<T>& sentence, const Draws& draws, Index* heads);

// The two greatest scores into each word, from position 1 on.
template <Isa, class T>
void two_best_arcs(Arcs<T> arcs, T* best, T* second);

template <class T>
Outcome rank_spanning(const Sentence<T>& sentence, Index k, Index* heads, T* scores);
template <Isa, class T>
Outcome rank_projective(const Sentence<T>& sentence, Index k, Index* heads, T* scores);

}  // namespace arcwise::tree
