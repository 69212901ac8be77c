#include "crf/crf.h"

#include "bindings/argument.h"

namespace arcwise::bindings {
namespace {

constexpr Index kAny = Argument::kAny;

// The arguments that every CRF function takes, as one tuple:
// (emissions, transitions, start, end, lengths, mask).
class Chains {
 public:
  explicit Chains(const py::tuple& given)
      : emissions_(Argument::required("emissions", given[0], Holds::scores)),
        transitions_(Argument::required("transitions", given[1], Holds::scores)),
        start_(Argument::optional("start", given[2], Holds::scores)),
        end_(Argument::optional("end", given[3], Holds::scores)) {
    emissions_.expect("[batch, time, tags]", {kAny, kAny, kAny});
    size = emissions_[0];
    width = emissions_[1];
    tags = emissions_[2];
    if (tags < 1 || tags > crf::kMaxTags) {
      emissions_.refuse_shape(join("[batch, time, tags] with 1 to ", crf::kMaxTags, " tags"));
    }
    transitions_.expect("[tags, tags]", {tags, tags});
    start_.expect("[tags]", {tags});
    end_.expect("[tags]", {tags});
    if (!given[4].is_none() && !given[5].is_none()) refuse("pass lengths or mask, not both");
    lengths_ = read_lengths(given[4], size, width);
    if (!given[5].is_none()) read_mask(given[5]);
  }

  // Calls body(batch) in the widest float type of these scores and `other`.
  template <class Body>
  py::object compute(const Body& body, const Argument* other = nullptr) {
    return with_float_type(
        {&emissions_, &transitions_, &start_, &end_, other ? other : &end_},
        [&]<class T>(T) -> py::object {
          const std::vector<T> zeros(start_ && end_ ? 0 : tags);
          return body(crf::Batch<T>{size, width, tags, emissions_.data<T>(), transitions_.data<T>(),
                                    start_ ? start_.data<T>() : zeros.data(),
                                    end_ ? end_.data<T>() : zeros.data(), lengths_.data(),
                                    live_.empty() ? nullptr : live_.data()});
        });
  }

  Index size, width, tags;

 private:
  void read_mask(py::handle value) {
    Argument mask = Argument::required("mask", value, Holds::flags);
    mask.expect("[batch, time]", {size, width});
    const Flag* const flags = mask.flags();
    bool has_holes = false;
    for (Index item = 0; item < size; ++item) {
      const Flag* row = flags + item * width;
      Index length = 0, leading = 0;
      for (Index t = 0; t < width; ++t) length += row[t] != 0;
      for (Index t = 0; t < length; ++t) leading += row[t] != 0;
      lengths_[item] = length;
      has_holes |= leading < length;
    }
    if (!has_holes) return;
    positions_.resize(size * width);
    live_.resize(size);
    for (Index item = 0; item < size; ++item) {
      Index* next = &positions_[item * width];
      live_[item] = next;
      for (Index t = 0; t < width; ++t) {
        *next = t;
        next += flags[item * width + t] != 0;
      }
    }
  }

  Argument emissions_, transitions_, start_, end_;
  std::vector<Index> lengths_, positions_;
  std::vector<const Index*> live_;
};

template <class T>
Array<T> run_forward_backward(const crf::Batch<T>& batch, crf::Expectations<T> out) {
  Array<T> log_partition(batch.size);
  std::vector<Total> totals(batch.size);
  out.log_partition = totals.data();
  without_gil(crf::forward_backward<T>, batch, out);
  T* values = log_partition.mutable_data();
  for (const Total& total : totals) *values++ = static_cast<T>(total.value());
  return log_partition;
}

py::object viterbi(const py::tuple& given, bool check) {
  return Chains(given).compute([&]<class T>(const crf::Batch<T>& batch) {
    Array<Index> tags({batch.size, batch.width});
    Array<T> scores(batch.size);
    std::vector<Outcome> outcomes(batch.size);
    without_gil(crf::viterbi<T>, batch, tags.mutable_data(), scores.mutable_data(),
                outcomes.data());
    if (check) require_answers(outcomes, "tag sequence");
    return py::make_tuple(tags, scores);
  });
}

py::object log_partition(const py::tuple& given) {
  return Chains(given).compute([](const auto& batch) { return run_forward_backward(batch, {}); });
}

py::object marginals(const py::tuple& given) {
  return Chains(given).compute([]<class T>(const crf::Batch<T>& batch) {
    Array<T> marginals({batch.size, batch.width, batch.tags});
    run_forward_backward(batch, {nullptr, marginals.mutable_data()});
    return marginals;
  });
}

py::object expected_counts(const py::tuple& given, py::handle given_weights) {
  Chains chains(given);
  Argument weights = Argument::optional("weights", given_weights, Holds::weights);
  weights.expect("[batch]", {chains.size});
  const auto count = [&]<class T>(const crf::Batch<T>& batch) {
    Array<T> marginals({batch.size, batch.width, batch.tags});
    Array<T> transitions({batch.tags, batch.tags}), start(batch.tags), end(batch.tags);
    const Array<T> log_partition = run_forward_backward(
        batch, {nullptr, marginals.mutable_data(), weights.data<T>(), transitions.mutable_data(),
                start.mutable_data(), end.mutable_data()});
    return py::make_tuple(log_partition, marginals, transitions, start, end);
  };
  return chains.compute(count, &weights);
}

py::object log_prob(const py::tuple& given, py::handle given_tags) {
  Chains chains(given);
  Argument tags = Argument::required("tags", given_tags, Holds::integers_or_bools);
  if (tags.is_bool()) {
    tags.expect("permitted tags as [batch, time, tags]", {chains.size, chains.width, chains.tags});
  } else {
    tags.expect("[batch, time]", {chains.size, chains.width});
  }
  return chains.compute([&]<class T>(const crf::Batch<T>& batch) {
    Array<T> out(batch.size);
    if (tags.is_bool()) {
      without_gil(crf::partial_log_prob<T>, batch, tags.flags(), out.mutable_data());
    } else {
      without_gil(crf::log_prob<T>, batch, tags.data<Index>(), out.mutable_data());
    }
    return out;
  });
}

}  // namespace

void bind_crf(py::module_ module) {
  module.attr("MAX_TAGS") = crf::kMaxTags;
  module.def("crf_viterbi", &viterbi);
  module.def("crf_log_partition", &log_partition);
  module.def("crf_marginals", &marginals);
  module.def("crf_expected_counts", &expected_counts);
  module.def("crf_log_prob", &log_prob);
}

}  // namespace arcwise::bindings
