// The k best structures of a dynamic program, best first. For *_simd.cpp only.
//
// A structure is a run of choices, made from the top of the filled chart down. Each one but the
// best differs from an earlier one in its last non-best choice (Lawler, 1972), and the chart says
// exactly what that costs. So a rank takes one walk, however large k is.
#pragma once

#include <algorithm>

#include "core/interrupt.h"
#include "core/score_range.h"
#include "core/scratch.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

// The term that ranks next after `taken`, or first if that is -1. Ties rank by index. -1 if none.
template <class W>
Index next_term(Terms<W> terms, Index taken) {
  const W limit = taken < 0 ? W{} : terms[taken];
  Index next = -1;
  W top{};
  for (Index i = 0; i < terms.count; ++i) {
    const W term = terms[i];
    if (top < term && (taken < 0 || term < limit || (i > taken && !(limit < term)))) {
      top = term;
      next = i;
    }
  }
  return next;
}

ARCWISE_INLINE Index next_term(Terms<MaxPlus<double>> terms, Index taken) {
  const Vec<double> none = splat(-kInfinity<double>);
  const double limit = taken < 0 ? kInfinity<double> : terms[taken].score;
  ArgMax<double> next;
  for (Index i = 0; i < terms.count; i += kLanes<double>) {
    const Vec<double> term = load(&terms.a[i].score) + load(&terms.b[i].score);
    const auto is_later = (term < limit) | ((term == limit) & (next.next() > double(taken)));
    next.add((is_later & (next.next() < double(terms.count))) ? term : none);
  }
  const auto [score, position] = next.result();
  return score > -kInfinity<double> ? position : -1;
}

// A node's best term, and the second over the best, which is zero if there is none.
template <class W>
struct Fork {
  W loss;
  Index best;
};

template <class W>
Fork<W> fork_of(Terms<W> terms) {
  const Index best = max<Index>(next_term(terms, -1), 0), second = next_term(terms, best);
  return {second < 0 ? W{} : terms[second] / terms[best], best};
}

ARCWISE_INLINE Fork<MaxPlus<double>> fork_of(Terms<MaxPlus<double>> terms) {
  const Vec<double> none = splat(-kInfinity<double>);
  ArgMax<double> best;
  Vec<double> tops = none, seconds = none;
  for_each_offset(terms.count, -kInfinity<double>, [&](Index i, auto live) {
    const Vec<double> term = live(load(&terms.a[i].score) + load(&terms.b[i].score));
    best.add(term);
    seconds = max(min(term, tops), seconds);
    tops = max(term, tops);
  });
  const auto [top, position] = best.result();
  return {{second_greatest(tops, seconds) - top}, position};
}

// The forks of the nodes that walks have met. Most walks meet the same few.
template <class W>
class Forks {
 public:
  Forks(Index nodes, Index max_met, Scratch& scratch)
      : places_(scratch.filled<std::int32_t>(nodes, -1)),
        forks_(scratch.take<Fork<W>>(min(nodes, max_met))) {}

  template <class MakeTerms>
  ARCWISE_INLINE const Fork<W>& at(Index node, const MakeTerms& make_terms) {
    if (places_[node] < 0) add(node, make_terms());
    return forks_[places_[node]];
  }

 private:
  [[gnu::noinline]] void add(Index node, Terms<W> terms) {
    forks_[places_[node] = met_++] = terms.count > 1 ? fork_of(terms) : Fork<W>{};
  }

  std::int32_t* const places_;
  Fork<W>* const forks_;
  std::int32_t met_ = 0;
};

// Chart has total(), nodes(), max_choices() and walk(choose, structure), which calls
// choose(node, make_terms). Structures are `stride` apart. Returns the score at rank k, which is
// -inf if there are fewer.
template <class W, class Chart, class T>
double k_best(const Chart& chart, Index k, Index* structures, Index stride, T* scores) {
  struct Candidate {
    W weight;
    std::int32_t parent, place;  // Its parent's choices before `place`, and then the next term.
  };
  const auto worse = [](const Candidate& a, const Candidate& b) { return a.weight < b.weight; };
  const auto better = [&](const Candidate& a, const Candidate& b) { return worse(b, a); };
  const Index most = chart.max_choices();
  Scratch scratch;
  Forks<W> forks(chart.nodes(), k * most, scratch);
  auto* choices = scratch.take<std::int32_t>(k * most);
  Candidate* queue = scratch.take<Candidate>(2 * k + most + 1);
  queue[0] = {chart.total(), 0, -1};
  Index queued = !chart.total().is_zero();
  W cutoff{};  // The queue can fill every rank that is left without going below this.
  double score = -kInfinity<double>;
  for (std::int32_t rank = 0; rank < k; ++rank) {
    if (queued == 0) return -kInfinity<double>;
    check_interrupt(50.0 * static_cast<double>(most));
    std::pop_heap(queue, queue + queued--, worse);
    const Candidate now = queue[queued];
    const Index left = k - rank - 1;
    Index in_heap = queued;
    std::int32_t place = 0;
    const auto offer = [&](W loss) {
      queue[queued] = {now.weight * loss, rank, place};
      queued += cutoff < queue[queued].weight;
    };
    const auto choose = [&](Index node, const auto& make_terms) {
      Index term;
      if (place < now.place) {
        term = choices[now.parent * most + place];
      } else if (place > now.place) {
        const Fork<W>& fork = forks.at(node, make_terms);
        term = fork.best;
        offer(fork.loss);
      } else {
        const Terms<W> terms = make_terms();
        term = next_term(terms, choices[now.parent * most + place]);
        const Index next = left > 0 ? next_term(terms, term) : -1;
        if (next >= 0) offer(terms[next] / terms[term]);
      }
      choices[rank * most + place++] = static_cast<std::int32_t>(term);
      return term;
    };
    chart.walk(choose, structures + rank * stride);
    scores[rank] = static_cast<T>(score = CompensatedSum(now.weight.score).value());
    if (left == 0) break;
    if (queued > 2 * left) {
      std::nth_element(queue, queue + left - 1, queue + queued, better);
      cutoff = queue[left - 1].weight;
      queued = left;
      in_heap = 0;
    }
    while (in_heap < queued) std::push_heap(queue, queue + ++in_heap, worse);
  }
  return score;
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise
