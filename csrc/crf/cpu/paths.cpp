// Functions of given paths.
#include "core/errors.h"
#include "core/isa.h"
#include "crf/cpu/counts.h"
#include "crf/crf.h"
#include "crf/gold.h"

namespace arcwise::crf {
namespace {

// Calls visit(t, previous tag, tag) along a path, with -1 before the first. Returns the last.
template <class T, class Visit>
Index follow(const Batch<T>& batch, Index item, const Index* tags, const Visit& visit) {
  Index previous = -1;
  for (Index t = 0; t < batch.lengths[item]; ++t) {
    const Index position = batch.position(item, t), tag = tags[position];
    if (tag < 0 || tag >= batch.tags) {
      refuse("tags[", item, ", ", position, "] is ", tag, " at a live position; expected 0 to ",
             batch.tags - 1);
    }
    visit(t, previous, tag);
    previous = tag;
  }
  return previous;
}

// For a path with no holes and shared transitions, with its two compensated sums in one vector.
// That is a third of decoding with few tags. Not finite if a tag is wrong, or on overflow.
template <class T>
CompensatedSum plain_path_score(const Batch<T>& batch, Index item, const Index* tags) {
  using Pair = double __attribute__((vector_size(16)));
  const Index length = batch.lengths[item], count = batch.tags;
  const T *emission = batch.emission(item, 0), *transitions = batch.start;
  Pair high{}, low{};
  for (Index t = 0; t < length; ++t, emission += batch.emission_strides.position) {
    const Index tag = tags[t];
    if (static_cast<std::uint64_t>(tag) >= static_cast<std::uint64_t>(count)) {
      return CompensatedSum(kNaN<double>);
    }
    const Pair term{transitions[tag], emission[tag]}, sum = high + term, taken = sum - high;
    low += (high - (sum - taken)) + (term - taken);
    high = sum;
    transitions = batch.transitions + tag * count;
  }
  return CompensatedSum(high[0]) + high[1] + batch.end[tags[length - 1]] + (low[0] + low[1]);
}

}  // namespace

template <class T>
CompensatedSum path_score(const Batch<T>& batch, Index item, const Index* tags) {
  if (batch.lengths[item] == 0) return {};
  if (!batch.live && !batch.per_position) {
    if (const CompensatedSum total = plain_path_score(batch, item, tags); total.is_finite()) {
      return total;
    }
  }
  CompensatedSum transitions, emissions;
  const Index last = follow(batch, item, tags, [&](Index t, Index from, Index tag) {
    transitions +=
        from < 0 ? batch.start[tag] : batch.transitions_into(item, t)[from * batch.tags + tag];
    emissions += batch.emission(item, t)[tag];
  });
  return transitions + emissions + batch.end[last];
}

template <class T>
void score(const Batch<T>& batch, const Index* tags, CompensatedSum* out) {
  for (Index item = 0; item < batch.size; ++item)
    out[item] = path_score(batch, item, tags + item * batch.width);
}

template <class T>
Batch<T> restricted(const Batch<T>& batch, const Flag* permitted, Scratch& scratch) {
  T* emissions = scratch.take<T>(batch.size * batch.width * batch.tags);
  for (Index item = 0; item < batch.size; ++item) {
    for (Index t = 0; t < batch.lengths[item]; ++t) {
      const Index first = batch.word(item, t) * batch.tags;
      const T* own = batch.emission(item, t);
      for (Index j = 0; j < batch.tags; ++j) {
        emissions[first + j] = permitted[first + j] ? own[j] : -kInfinity<T>;
      }
    }
  }
  Batch<T> result = batch;
  result.emissions = emissions;
  result.emission_strides = {batch.width * batch.tags, batch.tags};
  return result;
}

template <class T>
void partial_score(const Batch<T>& batch, const Flag* permitted, CompensatedSum* out) {
  Scratch scratch;
  Summary* summaries = scratch.take<Summary>(batch.size);
  infer(restricted(batch, permitted, scratch), {summaries});
  for (Index item = 0; item < batch.size; ++item) out[item] = summaries[item].log_partition;
}

template <class T>
void add_observed(const Batch<T>& batch, const Observed<T>& paths, const Scores<T>& out,
                  bool per_item) {
  const Index tags = batch.tags, square = tags * tags;
  const auto add_paths = [&](auto* transitions, auto* start, auto* end) {
    for (Index row = 0; row < batch.size * paths.count; ++row) {
      const Index item = row / paths.count, own = per_item ? item : 0;
      const Index* path = paths.values + row * batch.width;
      if (batch.lengths[item] == 0 || path[batch.position(item, 0)] == -1) continue;
      const T weight = paths.weights[row];
      const Index last = follow(batch, item, path, [&](Index t, Index from, Index tag) {
        const Index word = batch.word(item, t);
        out.emissions[word * tags + tag] += weight;
        if (from < 0) {
          start[own * tags + tag] += weight;
        } else if (batch.per_position) {
          out.transitions[word * square + from * tags + tag] += weight;
        } else {
          transitions[own * square + from * tags + tag] += weight;
        }
      });
      end[own * tags + last] += weight;
    }
  };
  if (per_item) return add_paths(out.transitions, out.start, out.end);
  // A sum over the batch is taken in double.
  Scratch scratch;
  const Counts counts{scratch.filled(Counts::size_for(tags), 0.0), tags};
  add_paths(counts.transitions(), counts.start(), counts.end());
  const auto add = [](const double* from, Index count, T* to) {
    for (Index i = 0; i < count; ++i) to[i] = static_cast<T>(to[i] + from[i]);
  };
  if (!batch.per_position) add(counts.transitions(), square, out.transitions);
  add(counts.start(), tags, out.start);
  add(counts.end(), tags, out.end);
}

void check_tags(const Batch<float>& batch, const Index* tags) {
  for (Index item = 0; item < batch.size; ++item) {
    follow(batch, item, tags + item * batch.width, [](Index, Index, Index) {});
  }
}

ARCWISE_INSTANTIATE_FRONT(restricted);
ARCWISE_INSTANTIATE_FRONT(path_score);
ARCWISE_INSTANTIATE_FRONT(score);
ARCWISE_INSTANTIATE_FRONT(partial_score);
ARCWISE_INSTANTIATE_FRONT(add_observed);

}  // namespace arcwise::crf
