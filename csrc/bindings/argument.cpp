#include "bindings/argument.h"

#include <cstring>
#include <string_view>

#include "bindings/dlpack.h"

namespace arcwise::bindings {
namespace {

py::object numpy(const char* function) { return py::module_::import("numpy").attr(function); }

py::array to_array(const char* name, py::handle value) {
  if (py::isinstance<py::array>(value)) return py::reinterpret_borrow<py::array>(value);
  if (py::isinstance<py::capsule>(value))
    return view_of_capsule(name, py::reinterpret_borrow<py::capsule>(value));
  const bool only_dlpack = py::hasattr(value, "__dlpack__") && !py::hasattr(value, "__array__");
  try {
    return numpy(only_dlpack ? "from_dlpack" : "asarray")(value);
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    const auto message = join(name, " is not a rectangular array; pad its rows to one length");
    py::raise_from(error, PyExc_ValueError, message.c_str());
    throw py::error_already_set();
  }
}

// For a batch that is time-major or cut from a larger one. NumPy is slow over short rows.
py::array copy_rows(const py::array& from) {
  const Index size = from.shape(0), width = from.shape(1), bytes = from.shape(2) * from.itemsize();
  const Index item_step = from.strides(0), row_step = from.strides(1);
  py::array to(from.dtype(), {size, width, Index{from.shape(2)}});
  const char* source = static_cast<const char*>(from.data());
  char* next = static_cast<char*>(to.mutable_data());
  const py::gil_scoped_release release;
  for (Index item = 0; item < size; ++item) {
    for (Index row = 0; row < width; ++row, next += bytes) {
      std::memcpy(next, source + item * item_step + row * row_step, bytes);
    }
  }
  return to;
}

template <class Sizes>
std::string shape_text(const Sizes& sizes) {
  std::string text;
  for (const Index size : sizes) {
    text += join(text.empty() ? "" : ", ", size == kAny ? "any" : std::to_string(size));
  }
  return join("(", text, std::size(sizes) == 1 ? ",)" : ")");
}

}  // namespace

Argument Argument::optional(const char* name, py::handle value, Holds holds) {
  return value.is_none() ? Argument(name) : required(name, value, holds);
}

Argument Argument::required(const char* name, py::handle value, Holds holds) {
  struct Rule {
    std::string_view kinds, description;
  };
  constexpr Rule rules[] = {{"fiu", "real numbers of at most 64 bits"},
                            {"fiub", "real numbers of at most 64 bits"},
                            {"iu", "integers"},
                            {"biuf", "bools, or 0 and 1"},
                            {"iub", "integers or bools"}};
  const Rule& rule = rules[static_cast<int>(holds)];

  Argument argument(name);
  const py::array& array = argument.array_.emplace(to_array(name, value));
  const py::dtype type = array.dtype();
  argument.kind_ = type.kind();
  // NumPy has no kind of its own for bfloat16 and the 8-bit floats.
  if (argument.kind_ == 'V' && numpy("can_cast")(type, "float32").cast<bool>())
    argument.kind_ = 'f';
  // An empty list has no type of its own, though NumPy calls it float64.
  if (array.size() == 0 && py::isinstance<py::list>(value)) argument.kind_ = 'i';
  if (rule.kinds.find(argument.kind_) == std::string_view::npos || type.itemsize() > 8) {
    const std::string was = argument.kind_ == 'O' && array.ndim() == 0
                                ? join(" is of type ", Py_TYPE(value.ptr())->tp_name)
                                : join(" has dtype ", py::str(py::handle(type)));
    throw py::type_error(join(name, was, "; expected an array of ", rule.description));
  }
  if (argument.kind_ == 'f') argument.float_bytes_ = static_cast<int>(type.itemsize());
  return argument;
}

const Argument& Argument::expect(const char* meaning, std::initializer_list<Index> shape) const {
  if (!array_) return *this;
  bool matches = axes() == std::ssize(shape), says_more = false;
  for (int axis = 0; const Index size : shape) {
    matches = matches && (size == kAny || size == (*this)[axis]);
    says_more |= size != kAny;
    ++axis;
  }
  if (!matches) refuse_shape(says_more ? join(meaning, " = ", shape_text(shape)) : meaning);
  return *this;
}

void Argument::refuse_shape(const std::string& expected) const {
  refuse(name_, " has shape ", shape_text(shape()), "; expected ", expected);
}

const void* Argument::data_as(const py::dtype& type) {
  const bool same_type = array_->dtype().is(type) || array_->dtype().equal(type);
  const bool aligned = reinterpret_cast<std::uintptr_t>(array_->data()) % type.itemsize() == 0;
  if (same_type && aligned && (array_->flags() & py::array::c_style)) return array_->data();
  const bool has_rows = same_type && axes() == 3 && array_->strides(2) == type.itemsize();
  array_ = has_rows ? copy_rows(*array_) : py::array(array_->attr("astype")(type, "C"));
  return array_->data();
}

const Flag* Argument::flags() {
  if (array_ && !is_bool()) {
    const double* numbers = data<double>();
    for (Index i = 0, size = array_->size(); i < size; ++i) {
      if (numbers[i] == 0 || numbers[i] == 1) continue;
      refuse(name_, " holds ", std::string(py::str(py::float_(numbers[i]))),
             "; expected bools, or 0 and 1");
    }
  }
  return reinterpret_cast<const Flag*>(data<bool>());
}

Index read_integer(const char* name, py::handle value, Index least, Index most) {
  const auto complaint = [&] {
    return join(name, " is ", py::repr(value), "; expected an integer from ", least, " to ", most);
  };
  if (!PyIndex_Check(value.ptr()) || PyBool_Check(value.ptr())) throw py::type_error(complaint());
  const Index number = PyNumber_AsSsize_t(value.ptr(), nullptr);  // Clips what does not fit.
  if (PyErr_Occurred()) throw py::error_already_set();
  if (number < least || number > most) refuse(complaint());
  return number;
}

std::vector<Index> read_lengths(py::handle value, Index size, Index most) {
  Argument given = Argument::optional("lengths", value, Holds::integers);
  if (!given) return std::vector<Index>(size, most);
  given.expect("[batch]", {size});
  const Index* first = given.data<Index>();
  std::vector<Index> lengths(first, first + given[0]);
  for (Index item = 0; const Index length : lengths) {
    if (length < 0 || length > most) {
      refuse("lengths[", item, "] is ", length, "; expected 0 to ", most);
    }
    ++item;
  }
  return lengths;
}

std::vector<Index> read_sentence_lengths(py::handle value, const Argument& array, Index limit) {
  if (array[1] == 0 && array[0] > 0) array.refuse_shape("room for the root at position 0");
  std::vector<Index> lengths = read_lengths(value, array[0], array[1] - 1);
  for (Index item = 0; const Index length : lengths) {
    if (length > limit)
      refuse("batch item ", item, " has ", length, " words; the limit is ", limit);
    ++item;
  }
  return lengths;
}

}  // namespace arcwise::bindings
