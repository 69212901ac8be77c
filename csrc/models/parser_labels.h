// Chooses the label of an arc. Both parsers label their finished trees in this way, and the
// transition parser also takes a quick guess at each arc that it makes, for later features.
#pragma once

#include "linear/hashed_perceptron.h"
#include "models/parser_outline.h"

namespace arcwise::parsers {

inline constexpr Index kMaxLabels = 1024;
inline constexpr int kLabelLanes = 32;

// The commonest come first. Labels [0, below_words) may hang from a word, and [first_below_root,
// count) from the root.
struct LabelSet {
  Index count, below_words, first_below_root;

  Index row_width() const { return count + kLabelLanes; }
};

class Labeller {
 public:
  Labeller(hashed::Table table, LabelSet labels) : table_(table), labels_(labels) {}

  // From the children that the two words have so far. All but the commonest labels count as one.
  Word guess(const Outline& outline, Word head, Word dependent);
  void learn_guess(const Outline& outline, Word head, Word dependent, Index gold,
                   hashed::Perceptron& perceptron);

  // heads and labels begin with word 1.
  void label_tree(Sentence sentence, const Index* heads, Index* labels);
  void learn_tree(Sentence sentence, const Index* heads, const Index* labels,
                  hashed::Perceptron& perceptron);

 private:
  struct Choices {
    Index begin, end;
  };

  Choices choices(Index head) const {
    return head == 0 ? Choices{labels_.first_below_root, labels_.count}
                     : Choices{0, labels_.below_words};
  }
  Choices guesses() const { return {0, lesser<Index>(labels_.below_words, kGuesses)}; }

  template <class Decide>
  void each_arc(Sentence sentence, const Index* heads, const Decide& decide);
  void describe_guess(const Outline& outline, Word head, Word dependent);
  void describe_arc(const Outline& outline, Word dependent, const Word* first_child,
                    const Word* next_sibling);
  Word best(Choices choices, Index gold = -1);
  void learn(Choices choices, Index gold, hashed::Perceptron& perceptron);

  const hashed::Table table_;
  const LabelSet labels_;
  hashed::Features<1> features_;
  OutlineStore store_;
};

}  // namespace arcwise::parsers
