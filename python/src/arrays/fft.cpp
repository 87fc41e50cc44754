#include "pumice/numpy/fft.hpp"

#include "arrays/bindings.hpp"

namespace pumice::python {

void bind_fft(nb::module_& /*xp*/, BufferClass& /*buffer*/) {}

}  // namespace pumice::python
