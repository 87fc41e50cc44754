#include <nanobind/stl/vector.h>

#include <vector>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "pumice/type.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

PUMICE_TYPE_HINT(PathOrIndex, "str | typing.SupportsIndex");

Layout narrowed(const Layout& layout, const PathOrIndex& key) {
    if (nb::isinstance<nb::str>(key)) return layout[nb::cast<std::string_view>(key)];
    return layout[to_count(key, "An index")];
}

std::vector<std::string> member_names(const Layout& layout) {
    std::vector<std::string> names;
    for (const Member& member : layout.type()->members) names.push_back(member.name);
    return names;
}

}  // namespace

void bind_layout(nb::module_& module) {
    nb::class_<Layout> layout(
        module, "Layout",
        "The type and offset of a block or of a part of one. Indexing gives a smaller part.");
    layout
        .def("__getitem__", narrowed, "path"_a,
             "The member at a path such as 'lights[2].color', or the element at an index.")
        .def_prop_ro("offset", &Layout::offset, "Bytes from the start of the block.")
        .def_prop_ro("size", &Layout::size,
                     "Bytes, padding included. A run-time array counts as none.")
        .def_prop_ro("stride", &Layout::stride,
                     "Bytes between the elements of an array or vector, or between the columns of "
                     "a matrix (its rows, if row-major); otherwise 0.")
        .def_prop_ro(
            "type", [](const Layout& self) { return self.type()->name; },
            "The type's name, as the source spells it.")
        .def_prop_ro("path", &Layout::path, "The whole path, starting with the block's name.")
        .def_prop_ro("members", member_names, "The names of a struct's members, in order.")
        .def("__repr__", [](const Layout& self) {
            return nb::str("<pumice.Layout {}: {}, offset {}, size {}, stride {}>")
                .format(self.path(), self.type()->name, self.offset(), self.size(), self.stride());
        });
    // Python would otherwise iterate by index, and a run-time array has no end.
    layout.attr("__iter__") = nb::none();
}

}  // namespace pumice::python
