#include "convert/buffer.hpp"

#include <array>
#include <cstddef>
#include <new>
#include <utility>

#include "support/scalars.hpp"

namespace pumice::python {
namespace {

namespace nb = nanobind;

nb::object subclass_named(const char* name) {
    return nb::module_::import_("pumice._subclasses").attr(name);
}

nb::handle class_of(const Buffer& buffer) {
    static const nb::handle array_class = nb::type<Buffer>();
    if (!buffer.is_scalar()) return array_class;

    constexpr std::array names{"BoolScalar", "ComplexScalar", "IntegerScalar", "FloatScalar"};
    static constinit std::array<PyObject*, names.size()> classes{};  // The GIL guards it.
    const Scalar type = buffer.dtype()->scalar;
    const std::array matches{type == Scalar::boolean, is_complex(type), is_integer(type), true};
    std::size_t kind = 0;
    while (!matches[kind]) ++kind;
    if (classes[kind] == nullptr) classes[kind] = subclass_named(names[kind]).release().ptr();
    return classes[kind];
}

nb::object instance_of(nb::handle type, Buffer&& buffer) {
    nb::object object = nb::inst_alloc(type);
    new (nb::inst_ptr<Buffer>(object)) Buffer(std::move(buffer));
    nb::inst_mark_ready(object);
    return object;
}

}  // namespace

nb::object to_object(Buffer buffer) {
    const nb::handle type = class_of(buffer);
    return instance_of(type, std::move(buffer));
}

nb::object to_object(Buffer buffer, const char* subclass) {
    return instance_of(subclass_named(subclass), std::move(buffer));
}

}  // namespace pumice::python
