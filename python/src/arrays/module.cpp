#include "arrays/bindings.hpp"
#include "bindings.hpp"

namespace pumice::python {

void bind_numpy(nb::module_& module) {
    nb::module_ xp = module.def_submodule("numpy", "The compiled part of pumice.numpy.");
    auto buffer = nb::borrow<BufferClass>(nb::type<Buffer>());
    bind_dtypes(xp, buffer);
    bind_creation(xp, buffer);
    bind_ufuncs(xp, buffer);
    bind_numbers(buffer);
    bind_elementwise(xp, buffer);
    bind_indexing(xp, buffer);
    bind_manipulation(xp, buffer);
    bind_statistics(xp, buffer);
    bind_numerics(xp);
    bind_products(xp, buffer);
    bind_sorting(xp, buffer);
    bind_fft(xp, buffer);
    bind_random(xp, buffer);
}

}  // namespace pumice::python
