// The k best non-projective trees, by Lawler's (1972) partition. Once a tree is out, the others of
// its part fall into new parts, by the first word at which they differ from it. A part is solved,
// by Chu-Liu/Edmonds, only when a bound says that it may hold the next tree.
#include <algorithm>
#include <queue>
#include <vector>

#include "tree/kernels.h"

namespace arcwise::tree {
namespace {

template <class T>
class Ranking {
 public:
  explicit Ranking(const Sentence<T>& sentence)
      : arcs_(sentence.arcs),
        words_(arcs_.words),
        single_root_(sentence.single_root),
        narrowed_((words_ + 1) * (words_ + 1)),
        best_after_(words_ + 1) {}

  Outcome run(Index k, Index* heads, T* scores) {
    const Outcome outcome = solve({Total(), -1, 1}, arcs_);
    if (outcome != Outcome::ok) return outcome;
    for (Index word = words_; word > 1; --word) {
      best_after_[word - 1] = best_after_[word] + best_arc({Total(), -1, word});
    }
    for (Index rank = 0; rank < k && !queue_.empty();) {
      const Part part = queue_.top();
      queue_.pop();
      if (part.solution < 0) {
        solve(part, narrow(part));
        continue;
      }
      std::copy_n(&solutions_[part.solution].heads[1], words_, heads + rank * arcs_.step + 1);
      scores[rank] = static_cast<T>(part.score.value());
      if (++rank < k) divide(part);
    }
    return outcome;
  }

 private:
  // The trees that agree with `parent` before `word` and differ from it there. The whole set has
  // no parent.
  struct Part {
    Total score;  // Of the part's best tree, or until that is known, a bound on it.
    Index parent, word, solution = -1;

    bool operator<(const Part& other) const {
      const double lead = other.score - score;
      return lead != 0 ? lead > 0 : solution < other.solution;
    }
  };

  struct Solution {
    std::vector<Index> heads;
    Index parent, word;
  };

  Outcome solve(Part part, Arcs<T> arcs) {
    std::vector<Index> heads(words_ + 1);
    const Outcome outcome = ARCWISE_DISPATCH(chu_liu_edmonds, T)(arcs, single_root_, heads.data());
    if (outcome != Outcome::ok) return outcome;
    part.score = arcs_.score(heads.data());
    part.solution = std::ssize(solutions_);
    solutions_.push_back({std::move(heads), part.parent, part.word});
    queue_.push(part);
    return outcome;
  }

  void divide(const Part& whole) {
    const std::vector<Index>& heads = solutions_[whole.solution].heads;
    Total before;
    for (Index word = 1; word <= words_; before += arcs_.into(word)[heads[word]], ++word) {
      if (word < whole.word) continue;
      Part part{whole.score, whole.solution, word};
      const Total bound = before + best_arc(part) + best_after_[word];
      if (bound - whole.score < 0) part.score = bound;
      if (bound.is_finite()) queue_.push(part);
    }
  }

  // Copies the arcs into the part's word, without the heads that it may not have.
  const T* narrow_row(const Part& part) {
    T* row = row_of(part.word);
    std::copy_n(arcs_.into(part.word), words_ + 1, row);
    row[part.word] = -kInfinity<T>;
    for (Index id = part.parent; id >= 0;) {
      const Solution& solution = solutions_[id];
      row[solution.heads[part.word]] = -kInfinity<T>;
      id = solution.word == part.word ? solution.parent : -1;
    }
    return row;
  }

  T best_arc(const Part& part) {
    const T* row = narrow_row(part);
    return *std::max_element(row, row + words_ + 1);
  }

  Arcs<T> narrow(const Part& part) {
    for (Index word = 1; word < part.word; ++word) {
      const Index head = solutions_[part.parent].heads[word];
      fill(row_of(word), words_ + 1, -kInfinity<T>);
      row_of(word)[head] = 0;
    }
    narrow_row(part);
    for (Index word = part.word + 1; word <= words_; ++word) {
      std::copy_n(arcs_.into(word), words_ + 1, row_of(word));
    }
    return {narrowed_.data(), words_ + 1, words_};
  }

  T* row_of(Index word) { return &narrowed_[word * (words_ + 1)]; }

  const Arcs<T> arcs_;
  const Index words_;
  const bool single_root_;
  std::vector<T> narrowed_;
  std::vector<Total> best_after_;  // The sum of the best arcs into all later words.
  std::vector<Solution> solutions_;
  std::priority_queue<Part> queue_;
};

}  // namespace

template <class T>
Outcome rank_spanning(const Sentence<T>& sentence, Index k, Index* heads, T* scores) {
  return Ranking<T>(sentence).run(k, heads, scores);
}

ARCWISE_INSTANTIATE_FRONT(rank_spanning);

}  // namespace arcwise::tree
