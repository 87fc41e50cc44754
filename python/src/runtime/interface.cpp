#include "pumice/interface.hpp"

#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/convert.hpp"

namespace pumice::python {
namespace {

void bind_parameter(nb::module_& module) {
    using P = Parameter;
    nb::class_<P>(module, "Parameter", "One thing to bind: a resource, or the push constants.")
        .def_ro("name", &P::name,
                "Empty for a block with no instance name, whose members are names of their own.")
        .def_ro("block_name", &P::block_name, "The name of a GLSL block, which binds it too.")
        .def_prop_ro("kind", [](const P& p) { return name_of(p.kind); })
        .def_prop_ro(
            "type", [](const P& p) { return p.type_name; },
            "The type's name, as the source spells it.")
        .def_ro("set", &P::set)
        .def_ro("binding", &P::binding)
        .def_ro("used", &P::used)
        .def_prop_ro(
            "read", [](const P& p) { return !p.reads.empty(); }, "Whether the code reads it.")
        .def_prop_ro(
            "written", [](const P& p) { return !p.writes.empty(); }, "Whether the code writes it.")
        .def("__repr__", repr_of_properties);
}

}  // namespace

void bind_interface(nb::module_& module) {
    bind_parameter(module);

    nb::class_<Constant>(module, "Constant", "A specialization constant, or a WGSL `override`.")
        .def_ro("name", &Constant::name)
        .def_ro("id", &Constant::id)
        .def_prop_ro("type", [](const Constant& constant) { return name_of(constant.type); })
        .def_prop_ro("default_value",
                     [](const Constant& constant) {
                         const auto& value = constant.default_value;
                         return AnyObject(value ? to_python(*value) : nb::none());
                     })
        .def("__repr__", repr_of_properties);

    nb::class_<EntryPoint>(module, "EntryPoint", "A function of a shader that can be run.")
        .def_ro("name", &EntryPoint::name)
        .def_prop_ro("stage", [](const EntryPoint& entry) { return name_of(entry.stage); })
        .def_prop_ro(
            "workgroup_size",
            [](const EntryPoint& entry) { return to_xyz_tuple(entry.workgroup_size); },
            "The size with the constants at their defaults. An axis is 0 if it depends on a "
            "constant that has no default.")
        .def("__repr__", repr_of_properties);

    nb::class_<Implementation>(module, "Implementation", "A type that a Slang interface can hold.")
        .def_ro("interface_name", &Implementation::interface_name)
        .def_ro("id", &Implementation::id,
                "The `type_id` that selects this type in a value of the interface.")
        .def_prop_ro("type", [](const Implementation& self) { return self.type->name; })
        .def_prop_ro(
            "layout", [](const Implementation& self) { return Layout(self.type, self.type->name); },
            "The layout of the `payload` of an interface value that holds this type.")
        .def("__repr__", repr_of_properties);

    nb::class_<Interface>(module, "Interface", "Everything that a shader declares, used or not.")
        .def_ro("entry_points", &Interface::entry_points)
        .def_ro("parameters", &Interface::parameters)
        .def_ro("constants", &Interface::constants)
        .def_ro("implementations", &Interface::implementations)
        .def_ro("warnings", &Interface::warnings, "What the compiler had to say about the source.")
        .def("__repr__", repr_of_properties);
}

}  // namespace pumice::python
