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

// Chart has total(), most_choices() and walk(choose, structure). Structures are `step` apart.
// Returns the score at rank k, which is -inf if there are fewer.
template <class W, class Chart, class T>
double k_best(const Chart& chart, Index k, Index* structures, Index step, T* scores) {
  struct Candidate {
    W weight;
    Index parent, place, way;  // Follows its parent's choices before `place`, and then takes `way`.
  };
  const auto worse = [](const Candidate& a, const Candidate& b) { return a.weight < b.weight; };
  const auto better = [&](const Candidate& a, const Candidate& b) { return worse(b, a); };
  const Index most = chart.most_choices(), room = 2 * k + most;
  Scratch scratch;
  auto* choices = scratch.take<std::int32_t>(k * most);
  Candidate* queue = scratch.take<Candidate>(room);
  queue[0] = {chart.total(), 0, -1, 0};
  Index queued = !chart.total().is_zero();
  double score = -kInfinity<double>;
  for (Index rank = 0; rank < k; ++rank) {
    if (queued == 0) return -kInfinity<double>;
    if (queued + most > room) {
      std::nth_element(queue, queue + k, queue + queued, better);
      std::make_heap(queue, queue + (queued = k), worse);
    }
    std::pop_heap(queue, queue + queued--, worse);
    const Candidate now = queue[queued];
    Index place = 0;
    const auto choose = [&](Ways<W> ways) {
      const Index way = place < now.place    ? choices[now.parent * most + place]
                        : place == now.place ? now.way
                                             : greater<Index>(next_way(ways, -1), 0);
      const Index next = place >= now.place && rank + 1 < k ? next_way(ways, way) : -1;
      if (next >= 0) {
        queue[queued++] = {now.weight * (ways[next] / ways[way]), rank, place, next};
        std::push_heap(queue, queue + queued, worse);
      }
      return choices[rank * most + place++] = static_cast<std::int32_t>(way);
    };
    chart.walk(choose, structures + rank * step);
    scores[rank] = static_cast<T>(score = Total(now.weight.score).value());
  }
  return score;
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise
