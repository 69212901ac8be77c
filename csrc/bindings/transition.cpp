#include "transition/transition.h"

#include <memory>

#include "bindings/argument.h"
#include "transition/states.h"

namespace arcwise::bindings {
namespace {

using namespace transition;

System read_system(py::handle name) {
  constexpr const char* names[] = {"arc-standard", "arc-eager", "swap"};
  for (int i = 0; i < 3 && py::isinstance<py::str>(name); ++i) {
    if (PyUnicode_CompareWithASCIIString(name.ptr(), names[i]) == 0) return System(i);
  }
  refuse("system is ", std::string(py::repr(name)),
         "; expected 'arc-standard', 'arc-eager' or 'swap'");
}

// Sentences given by their lengths alone.
struct Lengths {
  Lengths(py::handle given, Index size, py::handle given_width) {
    if (given.is_none()) throw py::type_error("lengths is None; expected an array of integers");
    values = read_lengths(given, size, kMaxWords);
    sentences = {std::ssize(values), 0, values.data()};
    sentences.width = sentences.longest() + 1;
    if (given_width.is_none()) return;
    sentences.width = read_integer("width", given_width, sentences.width, kMaxWords + 1);
  }

  std::vector<Index> values;
  Sentences sentences;
};

Array<Index> oracle(py::handle given_heads, py::handle given_labels, py::handle given_lengths,
                    py::handle given_system) {
  const System system = read_system(given_system);
  Argument heads = Argument::required("heads", given_heads, Holds::integers);
  Argument labels = Argument::optional("labels", given_labels, Holds::integers);
  heads.expect("[batch, position]", {kAny, kAny});
  labels.expect("[batch, position]", {heads[0], heads[1]});
  const std::vector<Index> lengths = read_sentence_lengths(given_lengths, heads, kMaxWords);
  const Oracle runs = without_gil([](auto... arguments) { return Oracle(arguments...); }, system,
                                  Sentences{heads[0], heads[1], lengths.data()},
                                  heads.data<Index>(), labels.data<Index>());
  Array<Index> actions({heads[0], runs.steps()});
  without_gil(&Oracle::write, runs, actions.mutable_data());
  return actions;
}

py::tuple replay_runs(py::handle given_actions, py::handle given_lengths, py::handle width,
                      py::handle given_system) {
  const System system = read_system(given_system);
  Argument actions = Argument::required("actions", given_actions, Holds::integers);
  actions.expect("[batch, step]", {kAny, kAny});
  const Lengths lengths(given_lengths, actions[0], width);
  const Sentences& sentences = lengths.sentences;
  Array<Index> heads({sentences.size, sentences.width}), labels({sentences.size, sentences.width});
  without_gil(replay, system, sentences, actions.data<Index>(), actions[1], heads.mutable_data(),
              labels.mutable_data());
  return py::make_tuple(heads, labels);
}

std::unique_ptr<States> make_states(py::handle given_lengths, py::handle given_labels,
                                    py::handle width, py::handle given_system) {
  const System system = read_system(given_system);
  const Index labels = read_integer("num_labels", given_labels, 1, kMaxLabels);
  const Lengths lengths(given_lengths, kAny, width);
  return without_gil([&] { return std::make_unique<States>(system, lengths.sentences, labels); });
}

// These two always check, since here that costs no wait.
void apply(States& states, py::handle given, bool /*check*/) {
  Argument actions = Argument::required("actions", given, Holds::integers);
  actions.expect("[batch]", {states.size()});
  without_gil(&States::apply, states, actions.data<Index>());
}

std::unique_ptr<States> select(const States& states, py::handle given, bool /*check*/) {
  Argument indices = Argument::required("indices", given, Holds::integers);
  indices.expect("[rows]", {kAny});
  return without_gil([&, rows = indices.data<Index>(), count = indices[0]] {
    return std::make_unique<States>(states, rows, count);
  });
}

template <class T, class Write, class... Options>
Array<T> read_out(const States& states, py::array::ShapeContainer shape, Write write,
                  Options... options) {
  Array<T> out(std::move(shape));
  without_gil(write, states, options..., out.mutable_data());
  return out;
}

template <Word Node::* field>
Array<Index> arcs(const States& s) {
  return read_out<Index>(s, {s.size(), s.width()}, &States::write_arcs, field);
}

Array<bool> valid(const States& s) {
  return read_out<bool>(s, {s.size(), s.actions()}, &States::write_valid);
}

Array<Index> context(const States& s) {
  return read_out<Index>(s, {s.size(), Index{kContextNames.size()}}, &States::write_context);
}

Array<bool> done(const States& s) { return read_out<bool>(s, {s.size()}, &States::write_done); }

}  // namespace

void bind_transition(py::module_ module) {
  py::list names;
  for (const char* name : kContextNames) names.append(name);
  module.attr("CONTEXT") = py::tuple(names);
  module.attr("MAX_TRANSITION_WORDS") = kMaxWords;
  module.attr("MAX_LABELS") = kMaxLabels;
  module.def("transition_oracle", &oracle);
  module.def("transition_replay", &replay_runs);
  py::class_<States>(module, "States")
      .def(py::init(&make_states))
      .def("__len__", &States::size)
      .def("apply", &apply)
      .def("select", &select)
      .def("valid", &valid)
      .def("context", &context)
      .def("done", &done)
      .def("heads", &arcs<&Node::head>)
      .def("labels", &arcs<&Node::label>);
}

}  // namespace arcwise::bindings
