#include "bindings/argument.h"

namespace arcwise::bindings {

void bind_tagger(py::module_) {}

}  // namespace arcwise::bindings
