#include "pumice/profile.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "gil.hpp"

namespace pumice::python {

void bind_profile(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<ProfileEntry>(module, "ProfileEntry",
                             "The calls of one kernel, or of one kind of transfer.")
        .def_prop_ro("name", [](const ProfileEntry& self) { return to_text(self.name); })
        .def_ro("calls", &ProfileEntry::calls)
        .def_ro("seconds", &ProfileEntry::seconds, "The device time of all the calls together.")
        .def("__repr__", repr_of_properties);

    nb::class_<Profile>(module, "Profile",
                        "Device time by kernel. Make one with `profile`, and print it for a table. "
                        "Reading its results waits for the work.")
        .def("start", &Profile::start, ReleasesGil(), "Discards the results, and starts again.")
        .def("stop", &Profile::stop, ReleasesGil())
        .def_prop_ro(
            "kernels",
            [](const Profile& self) { return without_gil([&] { return self.kernels(); }); },
            "The dispatches and draws by kernel, slowest first.")
        .def_prop_ro(
            "transfers",
            [](const Profile& self) { return without_gil([&] { return self.transfers(); }); },
            "The copies and clears on the device, slowest first.")
        .def("save", &Profile::save, "path"_a, ReleasesGil(),
             "Writes the first 250,000 commands as a Chrome trace, which Perfetto shows.")
        .def("__str__",
             [](const Profile& self) { return to_text(without_gil([&] { return self.table(); })); })
        .def(
            "__enter__",
            [](Profile& self) -> Profile& {
                self.start();
                return self;
            },
            nb::rv_policy::none, ReleasesGil())
        .def(
            "__exit__",
            [](const Profile& self, nb::handle, nb::handle, nb::handle) {
                without_gil([&] { self.stop(); });
            },
            "type"_a.none(), "error"_a.none(), "traceback"_a.none());

    module.def(
        "profile",
        [](const DeviceLike& device) {
            return Profile(device ? std::optional(to_device(device)) : std::nullopt);
        },
        "device"_a = nb::none(), ReleasesGil(),
        "In `with profile() as p:`, each command is timed on its device, or only those of "
        "`device`. That includes replayed graphs and array expressions.");
}

}  // namespace pumice::python
