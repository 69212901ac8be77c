// The k best structures of a dynamic program, best first. For *_simd.cpp only.
//
// A structure is a run of choices, made from the top of the filled chart down. Each one but the
// best differs from an earlier one in its last non-best choice (Lawler, 1972), and the chart says
// exactly what that costs. So a rank takes one walk, however large k is.
#pragma once

#include <algorithm>

#include "core/best_weights.h"
#include "core/scratch.h"

namespace arcwise {
inline namespace ARCWISE_ISA {

// The way that ranks next after `taken`, or first if that is -1. Ties rank by index. -1 if none.
template <class W>
Index next_way(Ways<W> ways, Index taken) {
  const W limit = taken < 0 ? W{} : ways[taken];
  Index next = -1;
  W top{};
  for (Index i = 0; i < ways.count; ++i) {
    const W way = ways[i];
    if (top < way && (taken < 0 || way < limit || (i > taken && !(limit < way)))) {
      top = way;
      next = i;
    }
  }
  return next;
}

ARCWISE_INLINE Index next_way(Ways<Best<double>> ways, Index taken) {
  const Vec<double> none = splat(-kInfinity<double>);
  const double limit = taken < 0 ? kInfinity<double> : ways[taken].score;
  ArgMax<double> next;
  for (Index i = 0; i < ways.count; i += kLanes<double>) {
    const Vec<double> way = load(&ways.a[i].score) + load(&ways.b[i].score);
    const auto is_later = (way < limit) | ((way == limit) & (next.next() > double(taken)));
    next.add((is_later & (next.next() < double(ways.count))) ? way : none);
  }
  const auto [score, position] = next.result();
  return score > -kInfinity<double> ? position : -1;
}

// The two best ways of the nodes that walks have met. Most walks meet the same few.
template <class W>
class Forks {
 public:
  struct Fork {
    W loss;  // The second way over the best.
    std::int32_t best, second;
  };

  Forks(Index nodes, Index most_met, Scratch& scratch)
      : places_(scratch.filled<std::int32_t>(nodes, -1)),
        forks_(scratch.take<Fork>(lesser(nodes, most_met))) {}

  template <class MakeWays>
  ARCWISE_INLINE const Fork& at(Index node, const MakeWays& make_ways) {
    if (places_[node] < 0) add(node, make_ways());
    return forks_[places_[node]];
  }

 private:
  [[gnu::noinline]] void add(Index node, Ways<W> ways) {
    const Index best = ways.count > 1 ? greater<Index>(next_way(ways, -1), 0) : 0;
    const Index second = ways.count > 1 ? next_way(ways, best) : -1;
    forks_[places_[node] = met_++] = {second < 0 ? W{} : ways[second] / ways[best],
                                      static_cast<std::int32_t>(best),
                                      static_cast<std::int32_t>(second)};
  }

  std::int32_t* const places_;
  Fork* const forks_;
  std::int32_t met_ = 0;
};

// Chart has total(), nodes(), most_choices() and walk(choose, structure), which calls
// choose(node, make_ways). Structures are `step` apart. Returns the score at rank k, which is -inf
// if there are fewer.
template <class W, class Chart, class T>
double k_best(const Chart& chart, Index k, Index* structures, Index step, T* scores) {
  struct Candidate {
    W weight;
    std::int32_t parent, place, way;  // Its parent's choices before `place`, and then `way`.
  };
  const auto worse = [](const Candidate& a, const Candidate& b) { return a.weight < b.weight; };
  const auto better = [&](const Candidate& a, const Candidate& b) { return worse(b, a); };
  const Index most = chart.most_choices();
  Scratch scratch;
  Forks<W> forks(chart.nodes(), k * most, scratch);
  auto* choices = scratch.take<std::int32_t>(k * most);
  Candidate* queue = scratch.take<Candidate>(2 * k + most + 1);
  queue[0] = {chart.total(), 0, -1, 0};
  Index queued = !chart.total().is_zero();
  W cutoff{};  // The queue can fill every rank that is left without going below this.
  double score = -kInfinity<double>;
  for (std::int32_t rank = 0; rank < k; ++rank) {
    if (queued == 0) return -kInfinity<double>;
    std::pop_heap(queue, queue + queued--, worse);
    const Candidate now = queue[queued];
    const Index left = k - rank - 1;
    Index in_heap = queued;
    std::int32_t place = 0;
    const auto offer = [&](W loss, Index way) {
      queue[queued] = {now.weight * loss, rank, place, static_cast<std::int32_t>(way)};
      queued += cutoff < queue[queued].weight;
    };
    const auto choose = [&](Index node, const auto& make_ways) {
      std::int32_t way = now.way;
      if (place < now.place) {
        way = choices[now.parent * most + place];
      } else if (place > now.place) {
        const auto& fork = forks.at(node, make_ways);
        way = fork.best;
        offer(fork.loss, fork.second);
      } else if (left > 0) {
        const Ways<W> ways = make_ways();
        if (const Index next = next_way(ways, way); next >= 0) offer(ways[next] / ways[way], next);
      }
      return choices[rank * most + place++] = way;
    };
    chart.walk(choose, structures + rank * step);
    scores[rank] = static_cast<T>(score = Total(now.weight.score).value());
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
