#include "pumice/numpy/creation.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_creation(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
