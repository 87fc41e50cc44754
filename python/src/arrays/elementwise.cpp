#include "pumice/numpy/elementwise.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_elementwise(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
