#include "pumice/numpy/products.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_products(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
