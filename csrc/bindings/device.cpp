// The module of GPU kernels. It takes addresses and sizes, which arcwise._cuda has checked.
#include "biaffine/device.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "crf/device.h"
#include "transition/device.h"
#include "tree/device.h"

#ifdef ARCWISE_EMULATED
#include "cuda/emulation.h"
#endif

namespace py = pybind11;

namespace arcwise::bindings {
namespace {

using cuda::Stream;

// An integer argument that becomes a size, a flag or a pointer, as its place demands.
struct Number {
  Index value;

  operator Index() const { return value; }
  explicit operator bool() const { return value != 0; }
  template <class V>
  operator V*() const {
    return reinterpret_cast<V*>(value);
  }
};

// The arguments, in order. A braced list reads them from left to right.
class Arguments {
 public:
  explicit Arguments(const std::vector<Index>& values) : values_(values) {}

  Number operator()() { return {values_.at(next_++)}; }
  bool flag() { return (*this)().value != 0; }

 private:
  const std::vector<Index>& values_;
  std::size_t next_ = 0;
};

// `allocate(bytes)` returns an array and its address.
using Place = std::tuple<int, std::uintptr_t, py::function>;

template <class Body>
void define(py::module_ module, const char* name, Body body) {
  module.def(name, [body](const Place& place, const std::vector<Index>& values) {
    const auto allocate = [&](Index bytes) {
      const py::gil_scoped_acquire acquire;
      const py::tuple given = std::get<2>(place)(bytes);
      const auto release = [owner = py::object(given[0]).release()](void*) {
        const py::gil_scoped_acquire again;
        owner.dec_ref();
      };
      return std::shared_ptr<void>(Number{given[1].cast<Index>()}.operator char*(), release);
    };
    const py::gil_scoped_release release;
    Stream stream(std::get<0>(place), reinterpret_cast<void*>(std::get<1>(place)), allocate);
    Arguments next(values);
    body(stream, next);
  });
}

// The first argument chooses among the Types.
template <class... Types, class Body>
void define_for(py::module_ module, const char* name, Body body) {
  define(module, name, [body](Stream& stream, Arguments& next) {
    Index place = next();
    ((place-- == 0 ? body(Types{}, stream, next) : void()), ...);
  });
}

template <class T>
Observed<T> read_observed(Arguments& next) {
  return {next(), next(), next()};
}

template <class T>
crf::device::Batch<T> read_chains(Arguments& next) {
  return {{next(), next(), next(), next()}, next(), next(), next(), next(), next(), next()};
}

void bind_crf(py::module_ module) {
  using namespace crf::device;
  define_for<float, double>(module, "crf_log_weight",
                            []<class T>(T, Stream& stream, Arguments& next) {
                              const auto batch = read_chains<T>(next);
                              const Number tags = next(), permitted = next(), out = next();
                              log_weight<T>(stream, batch, tags, permitted, out);
                            });
  define_for<float, double>(module, "crf_gradient",
                            []<class T>(T, Stream& stream, Arguments& next) {
                              const auto batch = read_chains<T>(next);
                              gradient<T>(stream, batch,
                                          {next(),
                                           {next(), next(), next(), next()},
                                           next.flag(),
                                           next(),
                                           next.flag(),
                                           read_observed<T>(next)});
                            });
  define_for<float, double>(module, "crf_decode", []<class T>(T, Stream& stream, Arguments& next) {
    const auto batch = read_chains<T>(next);
    const Number tags = next(), scores = next();
    decode<T>(stream, batch, tags, scores);
  });
}

tree::device::Sentences read_sentences(Arguments& next) {
  return {next(), next(), next(), next(), {next.flag(), next.flag()}};
}

void bind_tree(py::module_ module) {
  using namespace tree::device;
  define_for<float, double>(
      module, "tree_log_weight", []<class T>(T, Stream& stream, Arguments& next) {
        const Sentences sentences = read_sentences(next);
        const Number scores = next(), heads = next(), permitted = next(), out = next();
        log_weight<T>(stream, sentences, scores, heads, permitted, out);
      });
  define_for<float, double>(
      module, "tree_gradient", []<class T>(T, Stream& stream, Arguments& next) {
        const Sentences sentences = read_sentences(next);
        const Number scores = next(), out = next(), expects = next(), weights = next();
        gradient<T>(stream, sentences, scores, bool(expects), weights, read_observed<T>(next), out);
      });
  define_for<float, double>(module, "tree_decode", []<class T>(T, Stream& stream, Arguments& next) {
    const Sentences sentences = read_sentences(next);
    const Number scores = next(), heads = next(), totals = next();
    decode<T>(stream, sentences, scores, heads, totals);
  });
  define(module, "tree_is_tree", [](Stream& stream, Arguments& next) {
    const Sentences sentences = read_sentences(next);
    const Number heads = next(), out = next();
    is_tree(stream, sentences, heads, out);
  });
}

template <class V>
biaffine::device::Batch<V> read_vectors(Arguments& next) {
  return {next(), next(), next(), next(), next(), next(),
          next(), next(), next(), next(), next(), next()};
}

void bind_biaffine(py::module_ module) {
  using namespace biaffine::device;
  define_for<float, double, Half, BrainFloat>(
      module, "biaffine_scores", []<class V>(V, Stream& stream, Arguments& next) {
        const auto batch = read_vectors<V>(next);
        const Number heads = next(), forbids_padding = next(), out = next();
        scores<V>(stream, batch, heads, forbids_padding ? -kInfinity<double> : 0, out);
      });
  define_for<float, double, Half, BrainFloat>(
      module, "biaffine_gradients", []<class V>(V, Stream& stream, Arguments& next) {
        const auto batch = read_vectors<V>(next);
        const Number heads = next(), upstream = next();
        gradients<V>(stream, batch, heads, upstream, {next(), next(), next()});
      });
}

transition::device::States read_states(Arguments& next) {
  return {transition::System(next().value), next(), next(), next(), next()};
}

void bind_transition(py::module_ module) {
  using namespace transition::device;
  module.def("states_row_size", &States::row_size);
  define(module, "states_start", [](Stream& stream, Arguments& next) {
    const States states = read_states(next);
    start(stream, states, next());
  });
  define(module, "states_apply", [](Stream& stream, Arguments& next) {
    const States states = read_states(next);
    const Number actions = next(), refused = next();
    apply(stream, states, actions, refused);
  });
  define(module, "states_select", [](Stream& stream, Arguments& next) {
    const States from = read_states(next), to = read_states(next);
    select(stream, from, next(), to);
  });
  define(module, "states_write", [](Stream& stream, Arguments& next) {
    const States states = read_states(next);
    const Number view = next(), out = next();
    write(stream, states, View(view.value), out.operator char*());
  });
}

}  // namespace
}  // namespace arcwise::bindings

PYBIND11_MODULE(_device, module) {
  using namespace arcwise;
  using namespace arcwise::bindings;
  module.def("has_device", &cuda::has_device);
  module.def("why_unusable", &cuda::why_unusable);
  bind_crf(module);
  bind_tree(module);
  bind_biaffine(module);
  bind_transition(module);
#ifdef ARCWISE_EMULATED
  module.def("take_barriers_reached", &cuda::emulation::take_barriers_reached);
  module.def("configure",
             [](int order, Index shared, Index workspace, std::string removed_barrier) {
               cuda::emulation::options() = {order, shared, workspace, std::move(removed_barrier)};
             });
#endif
}
