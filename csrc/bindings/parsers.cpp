#include "bindings/argument.h"

namespace arcwise::bindings {

void bind_parsers(py::module_) {}

}  // namespace arcwise::bindings
