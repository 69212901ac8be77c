// DLPack capsules as NumPy views. NumPy's own import takes objects only, and costs more than many
// of our calls do.
#pragma once

#include <pybind11/numpy.h>

namespace arcwise::bindings {

// The capsule stays unconsumed and becomes the view's base, so it still frees the memory itself.
pybind11::array view_of_capsule(const char* name, const pybind11::capsule& capsule);

}  // namespace arcwise::bindings
