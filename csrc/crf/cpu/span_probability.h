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
  const auto share = [&](Index t, Index j, Index i, unsigned wanted) {
    return grammar.between(i, j) & wanted ? chain.probability_before(t, j, i) : 0;
  };
  double* here = scratch.filled(count, 0.0);
  double* before = scratch.take<double>(count);
  for (Index a = 0; a < count; ++a) {
    if (!after) here[a] = share(span.end, tags, own[a], kCloses);
    for (Index j = 0; after && j < tags; ++j) {
      if (after[j] > 0) here[a] += after[j] * share(span.end, j, own[a], kCloses);
    }
  }
  for (Index t = span.end - 1; t > span.start; --t, std::swap(here, before)) {
    fill(before, count, 0.0);
    for (Index b = 0; b < count; ++b) {
      for (Index a = 0; here[b] > 0 && a < count; ++a) {
        before[a] += here[b] * share(t, own[b], own[a], kGoesOn);
      }
    }
  }
  double total = 0;
  for (Index b = 0; b < count; ++b) {
    if (!(here[b] > 0)) continue;
    double opens = span.start == 0;
    for (Index i = 0; span.start > 0 && i < tags; ++i)
      opens += share(span.start, own[b], i, kOpens);
    total += here[b] * opens;
  }
  return min(total, 1.0);
}

}  // namespace ARCWISE_ISA
}  // namespace arcwise::crf
