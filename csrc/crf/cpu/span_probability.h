// The probability of one span, after a forward pass. For *_simd.cpp only.
//
// Given the whole input, the tags are a Markov chain from the last to the first. So the marginals
// just after the span flow backwards by p(y[t-1] | y[t]), keeping the transitions that close the
// span, then those that go on with it, and last those that open it. No path is counted twice, and a
// scheme may have several taggings of one span.
#pragma once

#include "crf/cpu/chain.h"
#include "crf/spans.h"

namespace arcwise::crf {
inline namespace ARCWISE_ISA {

// `after` has the marginals at the span's end, or is null if the item ends there.
template <class W, class T>
double probability_of(const Span& span, const Chain<W, T>& chain, const TagGrammar& grammar,
                      const T* after) {
  const Index tags = grammar.outside;
  Scratch scratch;
  // Inside the span, only the few tags of its type have any flow.
  Index* const own = scratch.take<Index>(tags);
  Index count = 0;
  for (Index i = 0; i < tags; ++i) {
    if (grammar.types[i] == span.type) own[count++] = i;
  }
  double* here = scratch.filled(count, 0.0);
  double* before = scratch.take<double>(count);
  const auto flow_back = [&](Index t, Index j, double flow, unsigned wanted, double* to) {
    if (!(flow > 0)) return;
    const auto probability = chain.probabilities_before(t, j);
    for (Index a = 0; a < count; ++a) {
      if (grammar.between(own[a], j) & wanted) to[a] += flow * probability(own[a]);
    }
  };
  if (!after) flow_back(span.end, tags, 1, kCloses, here);
  for (Index j = 0; after && j < tags; ++j) flow_back(span.end, j, after[j], kCloses, here);
  for (Index t = span.end - 1; t > span.start; --t, std::swap(here, before)) {
    fill(before, count, 0.0);
    for (Index b = 0; b < count; ++b) flow_back(t, own[b], here[b], kGoesOn, before);
  }
  double total = 0;
  for (Index b = 0; b < count; ++b) {
    if (span.start == 0) total += here[b];
    if (span.start == 0 || !(here[b] > 0)) continue;
    const auto probability = chain.probabilities_before(span.start, own[b]);
    for (Index i = 0; i < tags; ++i) {
      if (grammar.between(i, own[b]) & kOpens) total += here[b] * probability(i);
    }
  }
  return min(total, 1.0);
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise::crf
