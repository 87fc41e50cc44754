#include "pumice/timer.hpp"

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "gil.hpp"

namespace pumice::python {

void bind_timer(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<Timer>(module, "Timer",
                      "Measures, on the device's own clock, the work given in a `with` block, or "
                      "between `start` and `stop`.")
        .def(
            "__init__",
            [](Timer* self, const DeviceLike& device) { new (self) Timer(to_device(device)); },
            "device"_a = nb::none(), ReleasesGil(), "Starts at once.")
        .def("start", &Timer::start, ReleasesGil(), "Starts again.")
        .def("stop", &Timer::stop, ReleasesGil())
        .def_prop_ro(
            "seconds",
            [](const Timer& self) { return without_gil([&] { return self.seconds(); }); },
            "Stops if still running, and waits for the work.")
        .def(
            "__enter__",
            [](Timer& self) -> Timer& {
                self.start();
                return self;
            },
            nb::rv_policy::none, ReleasesGil())
        .def(
            "__exit__",
            [](const Timer& self, nb::handle, nb::handle, nb::handle) {
                without_gil([&] { self.stop(); });
            },
            "type"_a.none(), "error"_a.none(), "traceback"_a.none());
}

}  // namespace pumice::python
