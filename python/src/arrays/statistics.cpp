#include "pumice/numpy/statistics.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_statistics(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
