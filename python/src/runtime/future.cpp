#include "pumice/future.hpp"

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"

namespace pumice::python {

void bind_future(nb::module_& module) {
    nb::class_<Future>(module, "Future",
                       "A read that is under way. Later work does not change what it gives.")
        .def("done", &Future::done, ReleasesGil(),
             "Whether `result` would return without waiting for the device.")
        .def(
            "result",
            [](const Future& self) {
                return NumpyArray(to_numpy(without_gil([&] { return self.result(); })));
            },
            "Waits for the read, and gives its array.");
}

}  // namespace pumice::python
