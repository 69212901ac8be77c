#include "core/any_range.h"
#include "core/k_best.h"
#include "core/sampler.h"
#include "crf/cpu/chain.h"
#include "crf/cpu/kernels.h"
#include "crf/cpu/per_position.h"
#include "crf/cpu/span_probability.h"
#include "crf/cpu/spans.h"

namespace arcwise::crf {
namespace {

// Items whose shared scores are checked once, and converted once to the type that nearly all of
// them can run in.
template <class Usual, class T>
class Chains {
 public:
  Chains(const Batch<T>& batch, TangentMode mode, const Scores<const T>& direction,
         Scratch& scratch)
      : transitions_(batch, mode, direction, scratch) {
    if (!batch.per_position) shared_.add(batch.transitions, batch.tags * batch.tags);
    shared_.add(batch.start, batch.tags);
    shared_.add(batch.end, batch.tags);
  }

  // Calls use(chain) unless the item has no distribution.
  template <class Use>
  Summary with_chain(Index item, bool goes_backward, const Use& use) const {
    Summary summary{CompensatedSum(kNaN<double>)};
    if (!range_of(item).is_valid()) return summary;
    in_any_range<Usual>(transitions_.mode, [&]<class W>(W) {
      Scratch scratch;
      const Chain<W, T> chain(transitions_.template as<W>(scratch), item, goes_backward, scratch);
      if (!chain.is_sound()) return false;
      summary = chain.summary();
      if (summary.log_partition.is_finite()) use(chain);
      return true;
    });
    return summary;
  }

  Outcome rank(Index item, Index k, Index* tags, T* scores) const {
    const ScoreRange<T> range = range_of(item);
    if (!range.is_valid()) return Outcome::invalid_score;
    Outcome outcome;
    range.run([&]<class W>(W) {
      Scratch scratch;
      const Chain<W, T> chain(transitions_.template as<W>(scratch), item, false, scratch);
      outcome = chain.total().is_zero() ? Outcome::no_structure : Outcome::ok;
      return k_best<W>(chain, k, tags, transitions_.batch.width, scores);
    });
    return outcome;
  }

 private:
  ScoreRange<T> range_of(Index item) const {
    const Batch<T>& batch = transitions_.batch;
    ScoreRange<T> range = shared_;
    for (Index t = 0; t < batch.lengths[item]; ++t) range.add(batch.emission(item, t), batch.tags);
    for (Index t = 1; batch.per_position && t < batch.lengths[item]; ++t) {
      range.add(batch.transitions_into(item, t), batch.tags * batch.tags);
    }
    return range;
  }

  ScoreRange<T> shared_;
  const Transitions<Usual, T> transitions_;
};

template <class Usual, class T>
void infer_each(const Batch<T>& batch, Items items, const Query<T>& query, double* counts) {
  Scratch scratch;
  const Chains<Usual, T> chains(batch, query.mode, query.direction, scratch);
  const Index square = batch.tags * batch.tags;
  const auto infer_item = [&]<class Count>(Index item, Count* to) {
    const double weight = query.weights ? query.weights[item] : 1;
    if (weight == 0) to = nullptr;
    Summary& summary = query.summaries[item] =
        chains.with_chain(item, query.per_word != nullptr, [&](const auto& chain) {
          if (query.per_word) chain.backward(query.per_word, to, weight);
        });
    if (summary.log_partition.is_finite()) return;
    summary.tangent = kNaN<double>;
    if (query.per_word) batch.fill_live(query.per_word, item, kNaN<T>);
    if (to && !batch.per_position) fill(to, square, kNaN<Count>);
    for (Index t = 1; to && batch.per_position && t < batch.lengths[item]; ++t) {
      fill(to + batch.word(item, t) * square, square, kNaN<Count>);
    }
  };
  for (const Index item : items) {
    if (batch.per_position) {
      if (query.mode == TangentMode::none && PerPosition(batch, item).infer(query)) continue;
      infer_item(item, query.transitions);
    } else if (query.per_item) {
      infer_item(item, query.transitions + item * square);
    } else {
      infer_item(item, counts);
    }
  }
}

}  // namespace

template <Isa, class T>
void infer_items(const Batch<T>& batch, Items items, const Query<T>& query,
                 double* transition_counts) {
  const auto run = query.mode == TangentMode::none ? infer_each<double, T> : infer_each<Dual, T>;
  run(batch, items, query, transition_counts);
}

template <Isa, class T>
void sample_items(const Batch<T>& batch, Items items, std::uint64_t seed,
                  const Structures<T>& out) {
  Scratch shared;
  const Chains<double, T> chains(batch, TangentMode::none, {}, shared);
  for (const Index item : items) {
    out.fill_item(item, batch.lengths[item] == 0, [&](Index* tags, T*) {
      const auto draw_all = [&]<class W>(const Chain<W, T>& chain) {
        draw_from<W>(chain, {seed, item, out.count}, batch.tags, tags, batch.width);
      };
      return outcome_of(chains.with_chain(item, false, draw_all).log_partition);
    });
  }
}

template <Isa, class T>
void rank_items(const Batch<T>& batch, Items items, const Structures<T>& out) {
  Scratch shared;
  const Chains<MaxPlus<double>, T> chains(batch, TangentMode::none, {}, shared);
  for (const Index item : items) {
    out.fill_item(item, batch.lengths[item] == 0, [&](Index* tags, T* scores) {
      if (batch.per_position && out.count == 1 && PerPosition(batch, item).viterbi(tags)) {
        *scores = static_cast<T>(path_score(batch, item, tags).value());
        return Outcome::ok;
      }
      return chains.rank(item, out.count, tags, scores);
    });
  }
}

template <Isa, class T>
void weigh_spans(const Batch<T>& batch, Index begin, Index end, const T* marginals,
                 const TagGrammar& grammar, const Index* firsts, Span* spans) {
  Scratch shared;
  const Chains<double, T> chains(batch, TangentMode::none, {}, shared);
  for (Index item = begin; item < end; ++item) {
    if (firsts[item] == firsts[item + 1]) continue;
    chains.with_chain(item, false, [&](const auto& chain) {
      for (Span* span = spans + firsts[item]; span < spans + firsts[item + 1]; ++span) {
        const bool is_last = span->end == batch.lengths[item];
        const T* after = is_last ? nullptr : marginals + batch.word(item, span->end) * batch.tags;
        span->probability = probability_of(*span, chain, grammar, after);
      }
    });
  }
}

ARCWISE_INSTANTIATE(weigh_spans);
ARCWISE_INSTANTIATE(infer_items);
ARCWISE_INSTANTIATE(sample_items);
ARCWISE_INSTANTIATE(rank_items);

}  // namespace arcwise::crf
