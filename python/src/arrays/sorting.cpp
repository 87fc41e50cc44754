#include "pumice/numpy/sorting.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_sorting(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
