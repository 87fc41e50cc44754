#include "pumice/device.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "gil.hpp"
#include "pumice/drivers.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

void bind_limits(nb::module_& module) {
    using L = DeviceLimits;
    nb::class_<L>(module, "DeviceLimits", "The most that a device allows. Sizes are in bytes.")
        .def_ro("max_buffer_size", &L::max_buffer_size)
        .def_ro("max_storage_binding", &L::max_storage_binding)
        .def_ro("max_uniform_binding", &L::max_uniform_binding)
        .def_ro("storage_alignment", &L::storage_alignment,
                "The alignment that the offset of a storage binding needs.")
        .def_ro("uniform_alignment", &L::uniform_alignment)
        .def_ro("max_push_constants", &L::max_push_constants)
        .def_ro("max_shared_memory", &L::max_shared_memory)
        .def_ro("max_workgroup_threads", &L::max_workgroup_threads)
        .def_prop_ro("max_workgroup_size",
                     [](const L& l) { return to_xyz_tuple(l.max_workgroup_size); })
        .def_prop_ro(
            "max_workgroup_count", [](const L& l) { return to_xyz_tuple(l.max_workgroup_count); },
            "Larger grids are split for you.")
        .def_ro("max_texture_1d", &L::max_texture_1d)
        .def_ro("max_texture_2d", &L::max_texture_2d)
        .def_ro("max_texture_3d", &L::max_texture_3d)
        .def_ro("max_texture_cube", &L::max_texture_cube)
        .def_ro("max_texture_layers", &L::max_texture_layers)
        .def_ro("subgroup_size", &L::subgroup_size)
        .def_ro("min_subgroup_size", &L::min_subgroup_size)
        .def_ro("max_subgroup_size", &L::max_subgroup_size)
        .def("__repr__", repr_of_properties);
}

void bind_matrix_shape(nb::module_& module) {
    using S = CooperativeMatrixShape;
    nb::class_<S>(module, "CooperativeMatrixShape",
                  "A product that a device can do: result (m x n) = a (m x k) b (k x n) + c.")
        .def_ro("m", &S::m)
        .def_ro("n", &S::n)
        .def_ro("k", &S::k)
        .def_prop_ro("a", [](const S& s) { return name_of(s.a); })
        .def_prop_ro("b", [](const S& s) { return name_of(s.b); })
        .def_prop_ro("c", [](const S& s) { return name_of(s.c); })
        .def_prop_ro("result", [](const S& s) { return name_of(s.result); })
        .def_prop_ro(
            "scope", [](const S& s) { return name_of(s.scope); }, "'subgroup' or 'workgroup'.")
        .def_ro("saturating", &S::saturating)
        .def_ro("flexible", &S::flexible, "Whether any multiples of m, n and k will do.")
        .def_ro("workgroup_threads", &S::workgroup_threads,
                "The workgroup size that a shape of workgroup scope needs.")
        .def("__repr__", [](const S& s) { return "<" + to_string(s) + ">"; });
}

nb::str repr_of(const char* class_name, const DeviceInfo& info) {
    return nb::str("<pumice.{} {}: {}, {}>")
        .format(class_name, info.index, info.name, name_of(info.kind));
}

void bind_info(nb::module_& module) {
    using I = DeviceInfo;
    nb::class_<I>(module, "DeviceInfo", "What a device is and can do.")
        .def_ro("index", &I::index)
        .def_ro("name", &I::name)
        .def_prop_ro(
            "kind", [](const I& info) { return name_of(info.kind); },
            "Such as 'discrete', 'integrated' or 'cpu'.")
        .def_ro("driver", &I::driver, "The driver's name and version.")
        .def_ro("vulkan_version", &I::vulkan_version)
        .def_ro("vendor_id", &I::vendor_id)
        .def_prop_ro("uuid",
                     [](const I& info) { return nb::bytes(info.uuid.data(), info.uuid.size()); })
        .def_ro("memory", &I::memory, "Bytes in the largest device-local heap.")
        .def_ro("limits", &I::limits)
        .def_ro("features", &I::features,
                "The features and extensions that pumice turns on, under their Vulkan names.")
        .def_ro("cooperative_matrices", &I::cooperative_matrices)
        .def("has", &I::has, "feature"_a, "Whether `features` holds this name.")
        .def("__repr__", [](const I& info) { return repr_of("DeviceInfo", info); });
}

void bind_stats(nb::module_& module) {
    using S = DeviceStats;
    nb::class_<S>(module, "DeviceStats", "Counters since a device was opened.")
        .def_ro("dispatches", &S::dispatches)
        .def_ro("barriers", &S::barriers)
        .def_ro("submissions", &S::submissions)
        .def_ro("bytes_uploaded", &S::bytes_uploaded)
        .def_ro("bytes_downloaded", &S::bytes_downloaded)
        .def_ro("memory", &S::memory,
                "Bytes that resources and the pool hold now, not counting staging.")
        .def_ro("peak_memory", &S::peak_memory)
        .def_ro("peak_staging_memory", &S::peak_staging_memory)
        .def("__repr__", repr_of_properties);
}

void bind_drivers(nb::module_& module) {
    nb::class_<DriverCheck>(module, "DriverCheck",
                            "One thing that pumice looked for in its search for devices.")
        .def_ro("subject", &DriverCheck::subject)
        .def_ro("found", &DriverCheck::found, "Whether it is there, and works.")
        .def_ro("detail", &DriverCheck::detail, "What was found, or why it was not.")
        .def_ro("remedy", &DriverCheck::remedy, "What to do; empty if there is nothing to gain.")
        .def("__str__", [](const DriverCheck& self) { return to_string(self); })
        .def("__repr__", repr_of_properties);
    module.def(
        "check_drivers", check_drivers, ReleasesGil(),
        "Searches for devices, and reports each step: the loader, the drivers and the GPUs.");
    module.def("set_cpu_driver_folder", set_cpu_driver_folder, "folder"_a);
}

using Selector = std::optional<std::variant<std::int64_t, std::string, DeviceInfo>>;

std::string selector_text(const Selector& selector) {
    return selector ? std::visit([](const auto& given) { return selector_of(given); }, *selector)
                    : "";
}

void construct(Device* self, const Selector& selector, bool force_staging,
               const std::vector<std::string>& disable) {
    if (!selector && !force_staging && disable.empty()) {
        new (self) Device();
    } else {
        new (self)
            Device(selector_text(selector), {.force_staging = force_staging, .disable = disable});
    }
}

}  // namespace

void bind_device(nb::module_& module) {
    bind_limits(module);
    bind_matrix_shape(module);
    bind_info(module);
    bind_stats(module);

    nb::class_<Device>(module, "Device",
                       "An open device. Work given to it runs as if in program order, and calls "
                       "return before it has run. Any thread may use it.")
        .def("__init__", construct, "name_or_index"_a = nb::none(), nb::kw_only(),
             "force_staging"_a = false, "disable"_a = nb::tuple(), ReleasesGil(),
             "With no argument, the default device: the one that PUMICE_DEVICE names, else a GPU, "
             "else the CPU.\n\n"
             "Otherwise opens anew the device with this index, kind ('gpu', 'cpu') or part of a "
             "name. Resources work only with the Device that made them. `force_staging` and "
             "`disable`, which lists "
             "features to leave off, make it behave like a lesser device, for testing.")
        .def_prop_ro("name", &Device::name)
        .def_prop_ro("info", &Device::info, "Its limits and features.")
        .def("stats", &Device::stats, ReleasesGil(), "Counters since it was opened.")
        .def("flush", &Device::flush, ReleasesGil(),
             "Starts the work given so far, without waiting for it.")
        .def("sync", &Device::sync, ReleasesGil(), "Waits for the work given so far.")
        .def("trim", &Device::trim, ReleasesGil(),
             "Frees the Buffers that no pointer leads to, and returns pooled memory to the driver.")
        .def(
            "__eq__",
            [](const Device& self, nb::handle other) {
                return nb::isinstance<Device>(other) && self == nb::cast<const Device&>(other);
            },
            "other"_a.none())
        .def("__hash__", [](const Device& self) { return self.info().index; })
        .def("__repr__", [](const Device& self) { return repr_of("Device", self.info()); });

    bind_drivers(module);
    module.def("devices", devices, ReleasesGil(),
               "Every device of Vulkan 1.2 or later. A DeviceError if there is no driver at all.");
    module.def("sync", pumice::sync, ReleasesGil(), "Waits for the work on every open device.");
    module.def("validation_messages", validation_messages,
               "How many messages Vulkan's validation layer has written to standard error. "
               "PUMICE_VALIDATE=1 turns the layer on.");
}

}  // namespace pumice::python
