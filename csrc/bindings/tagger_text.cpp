#include "bindings/tagger_text.h"

#include <cmath>

namespace arcwise::bindings {
namespace {

namespace py = pybind11;

constexpr double kLargestValue = 1e12;  // Sums of squares must fit a float.
constexpr int kDeepestNesting = 32;

bool is_text(py::handle value) {
  return PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr());
}

std::string_view bytes_of(py::handle text) {
  if (PyBytes_Check(text.ptr())) {
    return {PyBytes_AS_STRING(text.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(text.ptr()))};
  }
  Py_ssize_t size;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (!data) throw py::error_already_set();
  return {data, static_cast<std::size_t>(size)};
}

class Reader {
 public:
  Reader(const linear::Extractor& extractor, Index first) : extractor_(extractor), first_(first) {}

  linear::Text read(py::handle sentences) {
    for (const py::handle sentence : sentences) {
      if (is_text(sentence) || PyDict_Check(sentence.ptr()) ||
          !py::isinstance<py::iterable>(sentence)) {
        throw py::type_error(join("sentence ", first_ + text_.sentences(), " is ",
                                  describe(sentence), "; expected a list of words"));
      }
      for (const py::handle word : sentence) {
        if (extractor_.reads_rows()) {
          read_row(word);
        } else {
          read_attributes(word, 0);
        }
        text_.first_item.push_back(text_.items.size());
      }
      text_.first_word.push_back(std::ssize(text_.first_item) - 1);
    }
    return std::move(text_);
  }

 private:
  static std::string describe(py::handle value) {
    return py::module_::import("reprlib").attr("repr")(value).cast<std::string>();
  }

  std::string place() const {
    return join("word ", std::ssize(text_.first_item) - 1 - text_.words(), " of sentence ",
                first_ + text_.sentences());
  }

  [[noreturn]] void refuse_type(const char* verb, py::handle value, std::string expected) const {
    throw py::type_error(join(place(), verb, describe(value), "; expected ", expected));
  }

  // In NFC, which Unicode promises never to change. Latin-1 is in that form already.
  void read_cell(py::handle cell) {
    if (!PyUnicode_Check(cell.ptr())) refuse_type(" has ", cell, "a string");
    if (PyUnicode_KIND(cell.ptr()) == PyUnicode_1BYTE_KIND) return text_.items.add(bytes_of(cell));
    if (!normalise_) normalise_ = py::module_::import("unicodedata").attr("normalize");
    text_.items.add(bytes_of(normalise_(form_, cell)));
  }

  void read_row(py::handle word) {
    const Index columns = extractor_.columns();
    if (PyUnicode_Check(word.ptr()) && columns <= 1) return read_cell(word);
    if (!PyUnicode_Check(word.ptr()) &&
        (PyBytes_Check(word.ptr()) || !PySequence_Check(word.ptr()))) {
      refuse_type(" is ", word, "a string or a row of strings");
    }
    const Index found = PyUnicode_Check(word.ptr()) ? 1 : static_cast<Index>(py::len(word));
    if (found < columns) {
      refuse(place(), " is ", describe(word), ", but the features read ", columns, " columns");
    }
    const auto row = py::reinterpret_borrow<py::sequence>(word);
    for (Index column = 0; column < columns; ++column) read_cell(py::object(row[column]));
  }

  void add(std::string_view name, float value) {
    text_.items.bytes += prefix_;
    text_.items.add(name);
    text_.values.push_back(value);
  }

  std::string_view name_of(py::handle name) const {
    if (!is_text(name)) refuse_type(" has a feature named ", name, "a string");
    return bytes_of(name);
  }

  void read_attributes(py::handle word, int depth) {
    if (depth > kDeepestNesting) refuse(place(), " has features nested too deeply");
    if (PyDict_Check(word.ptr())) {
      for (const auto [name, value] : py::reinterpret_borrow<py::dict>(word))
        read_pair(name, value, depth);
    } else if (is_text(word) || !py::isinstance<py::iterable>(word)) {
      refuse_type(" is ", word, "a dict or a list of features");
    } else if (PyAnySet_Check(word.ptr())) {
      // A set's order changes from run to run.
      std::vector<std::string> names;
      for (const py::handle name : word) names.emplace_back(name_of(name));
      std::ranges::sort(names);
      for (const std::string& name : names) add(name, 1);
    } else if (!PyList_Check(word.ptr()) && py::hasattr(word, "keys")) {
      read_attributes(py::dict(py::reinterpret_borrow<py::object>(word)), depth);
    } else {
      for (const py::handle name : word) add(name_of(name), 1);
    }
  }

  void read_pair(py::handle name, py::handle value, int depth) {
    if (is_text(value)) {
      text_.items.bytes.append(prefix_).append(name_of(name)).push_back(':');
      text_.items.add(bytes_of(value));
      return text_.values.push_back(1);
    }
    // What follows can run Python code, which could empty the dict.
    const auto held_name = py::reinterpret_borrow<py::object>(name),
               held = py::reinterpret_borrow<py::object>(value);
    if (PyDict_Check(value.ptr()) || PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) ||
        PyAnySet_Check(value.ptr())) {
      const std::size_t size = prefix_.size();
      prefix_.append(name_of(name)).push_back(':');
      read_attributes(value, depth + 1);
      return prefix_.resize(size);
    }
    const double number = PyFloat_AsDouble(value.ptr());
    if (number == -1 && PyErr_Occurred()) {
      if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw py::error_already_set();
      PyErr_Clear();
      refuse_type(" has ", py::make_tuple(name, value),
                  "a string, number, bool, dict or list as the value");
    }
    if (!(std::abs(number) <= kLargestValue)) {
      refuse(place(), " has ", describe(py::make_tuple(name, value)),
             "; expected a number from -1e12 to 1e12");
    }
    add(name_of(name), static_cast<float>(number));
  }

  const linear::Extractor& extractor_;
  const Index first_;
  const py::str form_{"NFC"};
  py::object normalise_;
  std::string prefix_;
  linear::Text text_;
};

}  // namespace

linear::Text read_text(const linear::Extractor& extractor, py::handle sentences, Index first) {
  return Reader(extractor, first).read(sentences);
}

}  // namespace arcwise::bindings
