#include "pumice/numpy/random.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_random(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
