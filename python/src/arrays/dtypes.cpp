#include "pumice/numpy/dtypes.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_dtypes(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
