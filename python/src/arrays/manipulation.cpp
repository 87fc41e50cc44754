#include "pumice/numpy/manipulation.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_manipulation(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
