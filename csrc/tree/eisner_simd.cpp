// Projective trees over any weight type. The recurrence is in spans.h.
#include "core/k_best.h"
#include "core/sampler.h"
#include "tree/arc_weights.h"
#include "tree/spans.h"

namespace arcwise::tree {
namespace {

template <class W>
class Eisner : Spans<Index> {
 public:
  Eisner(const ArcWeights<W>& arcs, Scratch& scratch)
      : Spans{arcs.step, (arcs.words + 1) * arcs.step, arcs.single_root},
        arcs_(arcs),
        words_(arcs.words),
        chart_(arcs.template matrix<W>(scratch, 3)) {
    for (Index word = 0; word <= words_; ++word) set_complete(word, word, weight_of<W>(0));
    for (Index width = 1; width <= words_; ++width) {
      // Two sweeps, so that no sum has to wait for the one before it.
      for (Index i = 0, j = width; j <= words_; ++i, ++j) {
        const W between = sum(ways(under_arc(i, j)));
        chart_[open(i, j)] = noted(between * arcs.into(j)[i], arcs.into(j)[i]);
        if (i > 0) chart_[open(j, i)] = noted(between * arcs.into(i)[j], arcs.into(i)[j]);
      }
      for (Index i = 0, j = width; j <= words_; ++i, ++j) {
        set_complete(i, j, sum(ways(last_arc(i, j))));
        if (i > 0) set_complete(j, i, sum(ways(last_arc(j, i))));
      }
    }
  }

  W total() const { return chart_[complete(0, words_)]; }

  Summary summary() const {
    Summary summary = arcs_.shift;
    include(summary, total(), arcs_.along);
    return summary;
  }

  // Few of a long sentence's head choices are projective, but then often nothing underflows. Flows
  // and derivatives need room above the largest weight.
  bool is_sound(const Summary& summary) const {
    return (arcs_.outweighs_underflow(summary) || least_ > 1e-250) && most_ < 1e250;
  }

  // The log of what one more word multiplies a span by, from the widest spans that are in range.
  double growth() const {
    for (Index width = words_ - 1; width > 0; --width) {
      double top = 0;
      for (Index i = 1; i + width <= words_; ++i)
        top = greater(top, value_of(chart_[complete(i, i + width)]));
      if (top > 1e-200 && top < 1e200) return __builtin_log(top) / static_cast<double>(width);
    }
    return 0;
  }

  // The outside pass, as the probability of each span: it flows down to the span's parts.
  template <class T>
  void write_marginals(T* out, Index out_step, double weight, Scratch& scratch) const {
    Flow<W>* flows = arcs_.template matrix<Flow<W>>(scratch, 3);
    const auto pass_down = [&](Flow<W> flow, Split<Index> split) {
      if (value_of(flow) > double{std::numeric_limits<T>::min()}) {
        distribute(ways(split), flow, flows + split.a, flows + split.b);
      }
    };
    const auto pass_complete = [&](Index head, Index end) {
      pass_down(flows[complete(head, end)] + flows[by_end(head, end)], last_arc(head, end));
    };
    flows[complete(0, words_)] = Flow<W>{1};
    for (Index width = words_; width > 0; --width) {
      for (Index i = 0, j = width; j <= words_; ++i, ++j) {
        pass_complete(i, j);
        pass_complete(j, i);
      }
      for (Index i = 0, j = width; j <= words_; ++i, ++j) {
        pass_down(flows[open(i, j)] + flows[open(j, i)], under_arc(i, j));
      }
    }
    for (Index word = 1; word <= words_; ++word) {
      for (Index head = 0; head <= words_; ++head) {
        out[word * out_step + head] =
            static_cast<T>(weight * marginal_of(flows[open(head, word)], arcs_.along));
      }
    }
  }

  Index most_choices() const { return 2 * words_; }

  template <class Choose>
  void walk(Choose&& choose, Index* heads) const {
    struct Span {
      Index head, end;
    };
    Scratch scratch;
    Span* spans = scratch.take<Span>(words_ + 1);
    Index waiting = 0;
    const auto push = [&](Index head, Index end) {
      if (head != end) spans[waiting++] = {head, end};
    };
    push(0, words_);
    while (waiting > 0) {
      const auto [head, end] = spans[--waiting];
      const Index child = (head < end ? head + 1 : end) + choose(ways(last_arc(head, end)));
      const Index i = lesser(head, child), j = greater(head, child);
      const Index middle = i + choose(ways(under_arc(i, j)));
      heads[child] = head;
      push(child, end);
      push(i, middle);
      push(j, middle + 1);
    }
  }

 private:
  Ways<W> ways(Split<Index> split) const {
    return {chart_ + split.a, chart_ + split.b, split.count};
  }

  void set_complete(Index head, Index end, W weight) {
    chart_[complete(head, end)] = chart_[by_end(head, end)] = noted(weight, weight);
  }

  W noted(W weight, [[maybe_unused]] W factor) {
    if constexpr (kIsLinear<W>) {
      least_ = lesser(lesser(value_of(weight), value_of(factor)), least_);
      most_ = greater(value_of(weight), most_);
    }
    return weight;
  }

  const ArcWeights<W>& arcs_;
  const Index words_;
  W* const chart_;
  double least_ = 1, most_ = 1;
};

}  // namespace

template <Isa, class T>
Summary inside_outside(const Sentence<T>& sentence, T* out, double weight) {
  if (!range_of(sentence.arcs).is_valid()) return {Total(kNaN<double>)};
  return with_chart<Eisner>(sentence, [&](const auto& chart, Scratch& scratch) {
    if (out) chart.write_marginals(out, sentence.arcs.step, weight, scratch);
  });
}

template <Isa, class T>
Outcome sample_projective(const Sentence<T>& sentence, const Draws& draws, Index* heads) {
  if (!range_of(sentence.arcs).is_valid()) return Outcome::invalid_score;
  const auto draw_all = [&]<class W>(const Eisner<W>& chart, Scratch& scratch) {
    Sampler<W> sampler(draws, sentence.arcs.words, scratch);
    for (Index draw = 0; draw < draws.count; ++draw) {
      sampler.begin(draw);
      chart.walk(sampler, heads + draw * sentence.arcs.step);
    }
  };
  return outcome_of(with_chart<Eisner>(sentence, draw_all).log_partition);
}

template <Isa, class T>
Outcome rank_projective(const Sentence<T>& sentence, Index k, Index* heads, T* scores) {
  const ScoreRange range = range_of(sentence.arcs);
  if (!range.is_valid()) return Outcome::invalid_score;
  Outcome outcome;
  range.run([&]<class W>(W) {
    Scratch scratch;
    const ArcWeights<W> weights(sentence, 0, scratch);
    const Eisner<W> chart(weights, scratch);
    outcome = chart.total().is_zero() ? Outcome::no_structure : Outcome::ok;
    return k_best<W>(chart, k, heads, sentence.arcs.step, scores);
  });
  return outcome;
}

ARCWISE_INSTANTIATE(inside_outside);
ARCWISE_INSTANTIATE(sample_projective);
ARCWISE_INSTANTIATE(rank_projective);

}  // namespace arcwise::tree
