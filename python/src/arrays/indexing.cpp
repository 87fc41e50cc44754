#include "pumice/numpy/indexing.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_indexing(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
