// Saved models depend on the templates here, and on their order.
#include "models/parser_labels.h"

#include <utility>

#include "core/scratch.h"

namespace arcwise::parsers {
namespace {

constexpr int kFirstGuessTemplate = 128, kFirstRepeatedTemplate = 192;
constexpr int kMostRelatives = 12;
constexpr int kMargin = 50 * hashed::kStep;

}  // namespace

void Labeller::describe_guess(const Outline& outline, Word head, Word dependent) {
  const Place h(outline, head), d(outline, dependent);
  const Atom side = dependent < head, pair = hashed::compound(side, h->upos, d->upos);
  auto add = features_.rewrite(table_, kFirstGuessTemplate);
  add(side, h->tag, d->tag);
  add(pair, distance_class(head, dependent));
  add(pair, d->form);
  add(pair, h->lemma);
  add(pair, d->inflection, agreement(*h, *d));
  add(side, d->suffix);
  add(pair, d.marker()->form);
  add(pair, d.family().left);
  add(pair, side ? h.family().left : h.family().right);
  add(side, d->upos, d.left()->form);
}

// The labels of the word's own children, and of the siblings nearer to its head, are known.
void Labeller::describe_arc(const Outline& outline, Word dependent, const Word* first_child,
                            const Word* next_sibling) {
  const Place d(outline, dependent), h = d.head(), g = h.head();
  const Atom side = dependent < h.word, pair = hashed::compound(side, h->upos, d->upos);
  const Atom marker = d.marker()->form;
  const Between between(outline.sentence, h.word, dependent);
  auto add = features_.rewrite(table_);
  add(pair);
  add(side, d->form);
  add(side, d->morphology);
  add(side, h->morphology, d->upos);
  add(side, h->tag, d->tag);
  add(side, h->inflection, d->inflection);
  add(pair, d->lemma);
  add(pair, h->lemma);
  add(side, h->lemma, d->lemma);
  add(side, h->lemma, d->inflection);
  add(side, h->tag, d->form);
  add(side, h->upos, d->suffix);
  add(side, h->suffix, d->upos);
  add(pair, distance_class(h.word, dependent));
  add(pair, agreement(*h, *d), d->inflection);
  add(pair, between.punctuation, between.conjunctions, between.verbs);
  add(pair, d.before().upos, d.after().upos);
  add(side, d->upos, d.before().form);
  add(side, d->upos, d.after().form);
  add(pair, g->upos, g.word < h.word);
  add(pair, marker);
  add(side, h->lemma, marker, d->upos);
  add(side, d->lemma, marker);
  add(pair, d.family().left);
  add(pair, d.family().right);
  add(side, d->tag, d.family().left);
  add(pair, h.family().left, h.family().right);
  add(pair, d.left().before().form);

  int relatives = 0;
  for (Word child = first_child[dependent]; child >= 0 && relatives < kMostRelatives;
       child = next_sibling[child], ++relatives) {
    const Place c(outline, child);
    add.of_template(kFirstRepeatedTemplate, pair, c.label(), child < dependent);
    add.of_template(kFirstRepeatedTemplate + 1, side, d->upos, c.label(), c->form);
  }
  relatives = 0;
  for (Word sibling = first_child[h.word]; sibling >= 0 && relatives < kMostRelatives;
       sibling = next_sibling[sibling], ++relatives) {
    if (sibling == dependent) continue;
    const Place s(outline, sibling);
    const Atom order = 4 * side + 2 * (sibling < h.word) + (sibling < dependent);
    add.of_template(kFirstRepeatedTemplate + 2, order, d->inflection, s->inflection, s.label(),
                    s.family().marker >= 0);
    if (s.family().lefts + s.family().rights > 0) continue;
    add.of_template(kFirstRepeatedTemplate + 3, order, d->upos, h->tag, s->lemma);
  }
}

// A gold label has to win by the margin.
Word Labeller::best(Choices choices, Index gold) {
  const auto [begin, end] = choices;
  if (end <= begin + 1) return static_cast<Word>(begin);
  for (Index i = begin + kLabelLanes; i < end + kLabelLanes; i += kLabelLanes)
    features_.prefetch(lesser(i, end) - 1);
  std::int32_t scores[kMaxLabels + kLabelLanes];
  for (Index i = begin; i < end; i += kLabelLanes) features_.score<kLabelLanes>(i, scores + i);
  if (gold >= begin && gold < end) scores[gold] -= kMargin;
  std::int32_t top = scores[begin];
  for (Index i = begin; i < end; ++i) top = greater(top, scores[i]);
  return static_cast<Word>(std::find(scores + begin, scores + end, top) - scores);
}

void Labeller::learn(Choices choices, Index gold, hashed::Perceptron& perceptron) {
  const Word rival = best(choices, gold);
  if (rival == gold) return;
  perceptron.update(features_, gold, hashed::kStep);
  perceptron.update(features_, rival, -hashed::kStep);
}

Word Labeller::guess(const Outline& outline, Word head, Word dependent) {
  if (head == 0) return 0;
  describe_guess(outline, head, dependent);
  return best(guesses());
}

void Labeller::learn_guess(const Outline& outline, Word head, Word dependent, Index gold,
                           hashed::Perceptron& perceptron) {
  if (head == 0) return;
  describe_guess(outline, head, dependent);
  learn(guesses(), lesser(gold, guesses().end - 1), perceptron);
}

// Visits the arcs from the leaves up, and each word's children from the inside out.
// decide(word) gives the label, with the arc's features in place.
template <class Decide>
void Labeller::each_arc(Sentence sentence, const Index* heads, const Decide& decide) {
  const Word length = sentence.length;
  store_.clear(length);
  Outline outline = store_.of(sentence);
  Scratch scratch;
  Word* first_child = scratch.filled<Word>(length + 1, -1);
  Word* next_sibling = scratch.take<Word>(length + 1);
  const auto link = [&](Word word) {
    outline.nodes[word].head = static_cast<Word>(heads[word - 1]);
    next_sibling[word] = std::exchange(first_child[heads[word - 1]], word);
  };
  for (Word word = length; word > 0; --word) {
    if (word > heads[word - 1]) link(word);
  }
  for (Word word = 1; word <= length; ++word) {
    if (word < heads[word - 1]) link(word);
  }

  Word* top_down = scratch.take<Word>(length + 1);
  top_down[0] = 0;
  for (Word i = 0, end = 1; i < end; ++i) {
    for (Word c = first_child[top_down[i]]; c >= 0; c = next_sibling[c]) top_down[end++] = c;
  }
  for (Word i = length; i >= 0; --i) {
    for (Word child = first_child[top_down[i]]; child >= 0; child = next_sibling[child]) {
      describe_arc(outline, child, first_child, next_sibling);
      outline.attach(top_down[i], child, decide(child));
    }
  }
}

void Labeller::label_tree(Sentence sentence, const Index* heads, Index* labels) {
  each_arc(sentence, heads,
           [&](Word word) { return labels[word - 1] = best(choices(heads[word - 1])); });
}

void Labeller::learn_tree(Sentence sentence, const Index* heads, const Index* labels,
                          hashed::Perceptron& perceptron) {
  each_arc(sentence, heads, [&](Word word) {
    learn(choices(heads[word - 1]), labels[word - 1], perceptron);
    return labels[word - 1];
  });
}

}  // namespace arcwise::parsers
