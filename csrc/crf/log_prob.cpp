#include "core/errors.h"
#include "core/isa.h"
#include "core/scratch.h"
#include "crf/crf.h"

namespace arcwise::crf {
namespace {

template <class T>
Total path_score(const Batch<T>& batch, Index item, const Index* tags) {
  Total score;
  const T* onward = batch.start;
  for (Index t = 0, length = batch.lengths[item]; t < length; ++t) {
    const Index word = batch.word(item, t), tag = tags[word];
    if (tag < 0 || tag >= batch.tags) {
      refuse("tags[", item, ", ", word - item * batch.width, "] is ", tag,
             " at a live position; expected 0 to ", batch.tags - 1);
    }
    score += onward[tag];
    score += batch.emissions[word * batch.tags + tag];
    if (t == length - 1) score += batch.end[tag];
    onward = batch.transitions + tag * batch.tags;
  }
  return score;
}

template <class T>
void write_log_shares(const Batch<T>& batch, const Total* parts, T* out) {
  Scratch scratch;
  Total* wholes = scratch.take<Total>(batch.size);
  forward_backward(batch, {wholes});
  for (Index item = 0; item < batch.size; ++item) {
    out[item] = static_cast<T>(log_share(parts[item], wholes[item]));
  }
}

}  // namespace

template <class T>
void log_prob(const Batch<T>& batch, const Index* tags, T* out) {
  Scratch scratch;
  Total* scores = scratch.take<Total>(batch.size);
  for (Index item = 0; item < batch.size; ++item) scores[item] = path_score(batch, item, tags);
  write_log_shares(batch, scores, out);
}

template <class T>
void partial_log_prob(const Batch<T>& batch, const Flag* permitted, T* out) {
  Scratch scratch;
  T* emissions = scratch.take<T>(batch.size * batch.width * batch.tags);
  for (Index item = 0; item < batch.size; ++item) {
    for (Index t = 0; t < batch.lengths[item]; ++t) {
      const Index first = batch.word(item, t) * batch.tags;
      for (Index i = first; i < first + batch.tags; ++i) {
        emissions[i] = permitted[i] ? batch.emissions[i] : -kInfinity<T>;
      }
    }
  }
  Batch<T> restricted = batch;
  restricted.emissions = emissions;
  Total* parts = scratch.take<Total>(batch.size);
  forward_backward(restricted, {parts});
  write_log_shares(batch, parts, out);
}

ARCWISE_INSTANTIATE_FRONT(log_prob);
ARCWISE_INSTANTIATE_FRONT(partial_log_prob);

}  // namespace arcwise::crf
