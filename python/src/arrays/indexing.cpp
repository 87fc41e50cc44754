#include "pumice/numpy/indexing.hpp"

#include "arrays/bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/indexing.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

PUMICE_TYPE_HINT(Elements, "collections.abc.Iterator[typing.Any]");

}  // namespace

void bind_indexing(nb::module_& /*xp*/, BufferClass& buffer) {
    buffer
        .def("__iter__",
             [](const Buffer& self) {
                 return Elements(nb::iter(as_original_kind(self.origin(), read_array(self))));
             })
        .def(
            "__getitem__",
            [](const Buffer& self, const AnyObject& key) { return AnyObject(get_item(self, key)); },
            "key"_a.none())
        .def(
            "__setitem__",
            [](const Buffer& self, const AnyObject& key, const AnyObject& value) {
                set_item(self, key, value);
            },
            "key"_a.none(), "value"_a.none());
}

}  // namespace pumice::python
