#include "bindings/dlpack.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/errors.h"

namespace arcwise::bindings {
namespace {

namespace py = pybind11;

// The layouts that the DLPack standard fixes.
struct Tensor {
  char* data;
  std::int32_t device_type, device_id, axes;
  std::uint8_t type_code, bits;
  std::uint16_t lanes;
  std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
};

struct VersionedTensor {
  std::uint32_t major, minor;
  void *manager, *deleter;
  std::uint64_t flags;
  Tensor tensor;
};

constexpr int kCpu = 1, kPinnedCpu = 3;

const Tensor* tensor_in(const py::capsule& capsule) {
  const std::string_view kind = capsule.name() ? capsule.name() : "";
  if (kind == "dltensor") return capsule.get_pointer<Tensor>();
  if (kind != "dltensor_versioned") return nullptr;
  const auto* versioned = capsule.get_pointer<VersionedTensor>();
  return versioned->major == 1 ? &versioned->tensor : nullptr;
}

// NumPy's letter for the type, or 0.
char type_letter(const Tensor& tensor) {
  constexpr std::string_view by_code[] = {"bhiq", "BHIQ", {"\0efd", 4}, "", "", "", "?"};
  const std::size_t size = tensor.bits == 8    ? 0
                           : tensor.bits == 16 ? 1
                           : tensor.bits == 32 ? 2
                           : tensor.bits == 64 ? 3
                                               : 4;
  const bool is_known = tensor.lanes == 1 && tensor.type_code < std::size(by_code) &&
                        size < by_code[tensor.type_code].size();
  return is_known ? by_code[tensor.type_code][size] : 0;
}

}  // namespace

py::array view_of_capsule(const char* name, const py::capsule& capsule) {
  const Tensor* tensor = tensor_in(capsule);
  if (!tensor || (tensor->device_type != kCpu && tensor->device_type != kPinnedCpu)) {
    throw py::type_error(join(name, " is not a DLPack array in main memory"));
  }
  const char letter = type_letter(*tensor);
  if (!letter) {
    throw py::type_error(join(name, " has DLPack type ", tensor->type_code, " of ", tensor->bits,
                              " bits; expected an array of real numbers"));
  }
  std::vector<py::ssize_t> strides;
  for (int axis = 0; tensor->strides && axis < tensor->axes; ++axis) {
    strides.push_back(tensor->strides[axis] * (tensor->bits / 8));
  }
  return py::array(py::dtype(static_cast<int>(letter)),
                   {tensor->shape, tensor->shape + tensor->axes}, std::move(strides),
                   tensor->data + tensor->byte_offset, capsule);
}

}  // namespace arcwise::bindings
