#include "pumice/buffer.hpp"

#include <cstdint>
#include <utility>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "convert/indexing.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "runtime/dlpack.hpp"
#include "runtime/reading.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

void construct(Buffer* self, const AnyObject& data, const std::optional<CountLike>& size,
               const DeviceLike& device) {
    if (data.is_none() == !size) {
        throw nb::type_error(
            "A Buffer takes either data, or a size in bytes: give one of the two.");
    }
    if (size) {
        const std::uint64_t bytes = to_count(*size, "size");
        without_gil([&] { new (self) Buffer(Buffer::bytes(bytes, to_device(device))); });
        return;
    }
    if (PyIndex_Check(data.ptr()) != 0 && !nb::hasattr(data, "__len__")) {
        throw nb::type_error(
            "A Buffer is made from an array, a list or bytes, not from a number. For zeros, use "
            "Buffer(size=bytes) or Buffer.zeros(shape, dtype).");
    }
    const Value value = to_value(data, "data");
    without_gil([&] { new (self) Buffer(value, to_device(device)); });
}

template <Buffer (*make)(const Shape&, const TypePtr&, const Device&)>
Buffer make_with_shape(const ShapeLike& shape, const DTypeLike& dtype, const DeviceLike& device) {
    const Shape counts = to_shape(shape, "shape");
    const TypePtr element = to_type(dtype);
    return without_gil([&] { return make(counts, element, to_device(device)); });
}

Buffer with_layout(const Layout& block, const AnyObject& value,
                   const std::optional<CountLike>& count, const DeviceLike& device) {
    const auto contents = to_optional_value(value, block.path());
    const auto length = to_optional_count(count, "count");
    return without_gil(
        [&] { return Buffer::with_layout(block, contents, length, to_device(device)); });
}

AnyObject read(const Buffer& buffer) {
    return AnyObject(as_original_kind(buffer.origin(), read_array(buffer)));
}

void write(const Buffer& buffer, const AnyObject& value) {
    const Value source = to_value(value);
    without_gil([&] { buffer.write(source); });
}

std::uint64_t length(const Buffer& buffer) {
    if (buffer.shape().empty()) {
        throw nb::type_error(
            text::cat("A Buffer of one ", buffer.type()->name, " has no length.").c_str());
    }
    return buffer.shape()[0];
}

nb::str describe(const Buffer& buffer) {
    return nb::str("{}, {}, on {}")
        .format(buffer.type()->name, text::byte_count(buffer.size()), buffer.device().name());
}

/// Calls a function of python/pumice/_printing.py.
nb::str printed(const char* function, nb::handle buffer) {
    return nb::str(nb::module_::import_("pumice._printing").attr(function)(buffer));
}

/// Implements `buffer.shape = ...`, which makes this Python object a view of another shape.
void set_shape(nb::pointer_and_handle<Buffer> self, const ShapeLike& shape) {
    if (self.p->is_scalar()) throw nb::attribute_error("The shape of one number cannot be set.");
    const nb::object view = array_function("reshape")(self.h, shape, "copy"_a = false);
    // Another thread may be reading the old state, so the view takes it and lasts as long as this.
    std::swap(*self.p, nb::cast<Buffer&>(view));
    nb::detail::keep_alive(self.h.ptr(), view.ptr());
}

IntTuple strides(const Buffer& buffer) {
    nb::list steps;
    for (const std::int64_t stride : buffer.strides()) steps.append(stride);
    return IntTuple(nb::tuple(steps));
}

/// Returns whether an argument that may also be a shape is a class, a string or a NumPy dtype.
bool names_a_dtype(nb::handle object) {
    return PyType_Check(object.ptr()) || PyUnicode_Check(object.ptr()) ||
           nb::hasattr(object, "kind");
}

Buffer view(const Buffer& self, const AnyObject& shape, const DTypeLike& dtype) {
    if (!shape.is_none() && dtype.is_none() && names_a_dtype(shape))
        return view(self, AnyObject(nb::none()), DTypeLike(nb::object(shape)));
    const TypePtr element = dtype.is_none() ? self.dtype() : to_type(dtype);
    if (!shape.is_none()) return self.view(to_shape(shape, "shape"), element);
    Shape lengths = self.shape();
    if (element->name == self.dtype()->name) return self.view(lengths, element);
    if (self.dtype()->scalar == Scalar::boolean || element->scalar == Scalar::boolean)
        throw TypeError("view: a boolean takes 4 bytes on the device. Convert with astype.");
    const std::uint64_t row = (lengths.empty() ? 1 : lengths.back()) * self.dtype()->size;
    if (element->size == 0 || row % element->size != 0 ||
        (lengths.empty() && row != element->size)) {
        throw ValueError(text::cat("view: a row of ", text::byte_count(row), " cannot be seen as ",
                                   element->name, "."));
    }
    if (!lengths.empty()) lengths.back() = row / element->size;
    return self.view(lengths, element);
}

void bind_resource(nb::module_& module) {
    nb::class_<Resource>(module, "Resource",
                         "Something on a device, which lives until it is dropped and the device "
                         "has finished with it.")
        .def_prop_rw("name", &Resource::name, &Resource::set_name,
                     "What debuggers and profilers call it. One that was given no name takes that "
                     "of the first parameter that it is bound to.")
        .def("__eq__", &Resource::operator==, nb::is_operator(),
             nb::sig("def __eq__(self, other: object, /) -> bool"))
        .def("__hash__",
             [](const Resource& self) { return std::hash<const void*>()(self.state().get()); });
}

void bind_views(nb::class_<Buffer, Resource>& buffer) {
    buffer
        .def(
            "at",
            [](const Buffer& self, const CountLike& index) {
                return self.at(resolve_index(self, index));
            },
            "index"_a,
            "One element along the first dimension, as a Buffer that shares this memory.")
        .def(
            "slice",
            [](const Buffer& self, const CountLike& first, const CountLike& count,
               const CountLike& step) {
                return self.slice(to_count(first, "first"), to_count(count, "count"),
                                  to_count(step, "step"));
            },
            "first"_a, "count"_a, "step"_a = 1,
            "`count` elements along the first dimension, as a Buffer that shares this memory.")
        .def("_overlaps", &Buffer::overlaps, "other"_a)
        .def("member", &Buffer::member, "path"_a,
             "The member at a path such as 'lights[2].color', as a Buffer that shares this memory.")
        .def("view", view, "shape"_a = nb::none(), "dtype"_a = nb::none(),
             "The same bytes, seen as a packed array of another shape or type, and no larger. "
             "Given only a dtype, the last axis fits it, as in NumPy. "
             "A view that would show padding as data is a BindingError.")
        .def(
            "as_bytes", &Buffer::as_bytes,
            "The same bytes with no type, which bind to any block that they are large enough for.");
}

void bind_transfers(nb::class_<Buffer, Resource>& buffer) {
    buffer
        .def("numpy", read_numpy<Buffer>, "out"_a = nb::none(),
             "The contents as an array with no padding: a new one, or `out`.")
        .def("read", read, "The contents, as the kind it was made from: array, list or bytes.")
        .def("read_async", &Buffer::read_async, ReleasesGil(),
             "The contents as of now, without waiting for them.")
        .def("write", write, "value"_a,
             "Replaces the contents, converting `value` to the Buffer's type; a number fills it. "
             "Bytes are copied as they are, to the start. After an error or Ctrl-C, all of it has "
             "been written or none.")
        .def("copy_from", nb::overload_cast<const Buffer&>(&Buffer::copy_from, nb::const_),
             "source"_a, ReleasesGil(), "Copies another Buffer of the same layout, on the device.")
        .def("clear", &Buffer::clear, ReleasesGil(), "Sets every byte to zero.")
        .def("__array__", as_array<Buffer>, "dtype"_a = nb::none(), "copy"_a = nb::none())
        .def("__bytes__", [](const Buffer& self) {
            const Buffer bytes = without_gil([&] {
                return (self.type()->interleaved ? Buffer(Value(self), self.device()) : self)
                    .as_bytes();
            });
            return nb::bytes(read_array(bytes));
        });
}

}  // namespace

void bind_buffer(nb::module_& module) {
    bind_resource(module);
    nb::class_<Buffer, Resource> buffer(module, "Buffer", nb::is_weak_referenceable(),
                                        nb::type_slots(buffer_operators()),
                                        "An array on a device, with NumPy's operators. Reading "
                                        "waits for it, and so may a very large write.");
    buffer
        .def("__init__", construct, "data"_a = nb::none(), "size"_a = nb::none(),
             "device"_a = nb::none(),
             "A copy of an array, with its type and shape; of a list, whose floats become float32 "
             "and integers int32; or of bytes. Or `size` zeroed bytes.")
        .def_static("zeros", make_with_shape<Buffer::zeros>, "shape"_a, "dtype"_a = "float32",
                    "device"_a = nb::none())
        .def_static("empty", make_with_shape<Buffer::empty>, "shape"_a, "dtype"_a = "float32",
                    "device"_a = nb::none(), "Like `zeros`, with undefined contents.")
        .def_static("with_layout", with_layout, "block"_a, "value"_a = nb::none(),
                    "count"_a = nb::none(), "device"_a = nb::none(),
                    "Like `shader.buffer`, from a Layout. That of `kernel.layout` has the lengths "
                    "that the kernel's constants give.")
        .def_prop_rw(
            "shape", [](const Buffer& self) { return to_tuple(self.shape()); }, set_shape)
        .def_prop_ro("ndim", [](const Buffer& self) { return self.shape().size(); })
        .def_prop_ro("size", &Buffer::count, "The number of elements.")
        .def_prop_ro(
            "itemsize", [](const Buffer& self) { return self.dtype()->size; },
            "The bytes of one element in `numpy()`.")
        .def_prop_ro("strides", strides, "The bytes from each element to the next, on the device.")
        .def_prop_ro("dtype", [](const Buffer& self) { return NumpyDType(to_dtype(self.dtype())); })
        .def_prop_ro("nbytes", &Buffer::size, "Bytes on the device, padding included.")
        .def_prop_ro("device", &Buffer::device)
        .def_prop_ro(
            "address",
            [](const Buffer& self) { return without_gil([&] { return self.address(); }); },
            "For a shader that takes a pointer as a plain integer. Stored in a Buffer, it keeps "
            "this one alive. A number alone does not: bind the Buffer itself to a kernel.")
        .def(
            "serialize",
            [](const Buffer& self) {
                return to_bytes(without_gil([&] { return self.serialize(); }));
            },
            "The layout and the contents, as a pickle holds them.")
        .def_static(
            "deserialize",
            [](const nb::bytes& saved, const DeviceLike& device) {
                const std::string_view view(saved.c_str(), saved.size());
                return without_gil([&] { return Buffer::deserialize(view, to_device(device)); });
            },
            "saved"_a, "device"_a = nb::none(), "A new Buffer, from what `serialize` gave.")
        .def("__len__", length)
        .def("_describe", describe)
        .def("__repr__", [](nb::handle self) { return printed("represent", self); })
        .def("__str__", [](nb::handle self) { return printed("show", self); });
    bind_views(buffer);
    bind_transfers(buffer);
    bind_dlpack(module, buffer);
}

}  // namespace pumice::python
