#include "pumice/numpy/creation.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "arrays/sequences.hpp"
#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using numpy::ArrayOptions;
using Order = std::optional<std::string_view>;

ArrayOptions to_options(nb::handle dtype, const DeviceLike& device) {
    ArrayOptions options{.dtype = to_optional_scalar(dtype)};
    if (device) options.device = without_gil([&] { return to_device(device); });
    return options;
}

void require_row_major(const Order& order) {
    if (!order || order == "C" || order == "K" || order == "A") return;
    throw ValueError(text::cat("New arrays are in row-major order, not '", *order,
                               "'. For column-major order, make the transpose and take its T."));
}

/// Returns the Type of a structured dtype, and null for any other or for None.
TypePtr try_struct(nb::handle dtype) {
    if (dtype.is_none() || PyType_Check(dtype.ptr())) return nullptr;
    TypePtr type = to_type(dtype);
    return type->kind == Type::Kind::scalar ? nullptr : type;
}

BufferObject asarray(const ArrayLike& object, const DTypeLike& dtype, const Order& order,
                     const DeviceLike& device, std::optional<bool> copy) {
    require_row_major(order);
    if (try_struct(dtype)) {
        const bool is_converted = buffer_in(object) != nullptr && dtype.equal(object.attr("dtype"));
        return asarray(
            is_converted ? object : ArrayLike(numpy().module.attr("asarray")(object, dtype)),
            DTypeLike(nb::none()), order, device, copy);
    }
    const ArrayOptions options = to_options(dtype, device);
    const numpy::ArrayLike values = to_array_like(object, options.dtype);
    return same_or_new(object, without_gil([&] {
                           Buffer result = numpy::asarray(values, options, copy);
                           if (order != "C" || result.shape().empty()) return result;
                           return numpy::ascontiguousarray(result);
                       }));
}

BufferObject array(const ArrayLike& object, const DTypeLike& dtype, std::optional<bool> copy,
                   const Order& order, std::size_t ndmin, const DeviceLike& device) {
    BufferObject result = asarray(object, dtype, order, device, copy);
    while (buffer_in(result)->shape().size() < ndmin)
        result = BufferObject(array_function("expand_dims")(result, 0));
    return result;
}

BufferObject ascontiguousarray(const ArrayLike& object, const DTypeLike& dtype,
                               const DeviceLike& device) {
    const ArrayOptions options = to_options(dtype, device);
    const numpy::ArrayLike values = to_array_like(object, options.dtype);
    return same_or_new(object,
                       without_gil([&] { return numpy::ascontiguousarray(values, options); }));
}

BufferObject copy(const ArrayLike& object, const Order& order) {
    require_row_major(order);
    const numpy::ArrayLike values = to_array_like(object);
    return BufferObject(to_object(without_gil([&] { return numpy::copy(values); })));
}

using Maker = Buffer (*)(const Shape&, const ArrayOptions&);
using LikeMaker = Buffer (*)(const Buffer&, const ArrayOptions&);

/// Returns what a `_like` function imitates: `x`, or an array of its type that has `shape`. A host
/// array that is given another type is not uploaded.
Buffer model_of(nb::handle x, nb::handle shape, const ArrayOptions& options) {
    if (options.dtype && PyObject_TypeCheck(x.ptr(), numpy().ndarray) != 0) {
        const Shape lengths =
            to_shape(shape.is_none() ? nb::object(x.attr("shape")) : nb::borrow(shape), "shape");
        return without_gil([&] { return numpy::zeros(lengths, options); });
    }
    Buffer model = to_buffer(x);
    if (shape.is_none()) return model;
    const Shape lengths = to_shape(shape, "shape");
    const WithoutGil released;
    if (model.dtype()->kind != Type::Kind::scalar)
        return Buffer::empty(lengths, model.dtype(), model.device());
    return numpy::zeros(lengths, {model.dtype()->scalar, model.device()});
}

void bind_filled(nb::module_& xp, const char* name, Maker make, const char* like_name,
                 LikeMaker make_like, const char* doc) {
    xp.def(
        name,
        [make](const ShapeLike& shape, const DTypeLike& dtype, const Order& order,
               const DeviceLike& device) {
            require_row_major(order);
            const Shape lengths = to_shape(shape, "shape");
            if (const TypePtr type = make != numpy::ones ? try_struct(dtype) : nullptr)
                return without_gil([&] { return Buffer::zeros(lengths, type, to_device(device)); });
            const ArrayOptions options = to_options(dtype, device);
            return without_gil([&] { return make(lengths, options); });
        },
        "shape"_a, "dtype"_a = nb::none(), "order"_a = nb::none(), nb::kw_only(),
        "device"_a = nb::none(), doc);
    xp.def(
        like_name,
        [make_like](const ArrayLike& x, const DTypeLike& dtype, const Order& order,
                    const AnyObject& shape, const DeviceLike& device) {
            require_row_major(order);
            const ArrayOptions options = to_options(dtype, device);
            const Buffer model = model_of(x, shape, options);
            return without_gil([&] { return make_like(model, options); });
        },
        nb::arg(), "dtype"_a = nb::none(), "order"_a = nb::none(), nb::kw_only(),
        "shape"_a = nb::none(), "device"_a = nb::none(), doc);
}

Buffer full(const ShapeLike& shape, const ArrayLike& fill_value, const DTypeLike& dtype,
            const Order& order, const DeviceLike& device) {
    require_row_major(order);
    const Shape lengths = to_shape(shape, "shape");
    const ArrayOptions options = to_options(dtype, device);
    const numpy::ArrayLike value = to_array_like(fill_value, options.dtype);
    return without_gil([&] { return numpy::full(lengths, value, options); });
}

Buffer full_like(const ArrayLike& x, const ArrayLike& fill_value, const DTypeLike& dtype,
                 const Order& order, const AnyObject& shape, const DeviceLike& device) {
    require_row_major(order);
    const ArrayOptions options = to_options(dtype, device);
    const Buffer model = model_of(x, shape, options);
    const numpy::ArrayLike value = to_array_like(fill_value, options.dtype);
    return without_gil([&] { return numpy::full_like(model, value, options); });
}

Buffer arange(const ArrayLike& start, const ArrayLike& stop, const ArrayLike& step,
              const DTypeLike& dtype, const DeviceLike& device) {
    const numpy::ArrayLike first = stop.is_none() || start.is_none() ? 0 : to_array_like(start);
    const numpy::ArrayLike end = to_array_like(stop.is_none() ? start : stop);
    const numpy::ArrayLike stride = step.is_none() ? 1 : to_array_like(step);
    const ArrayOptions options = to_options(dtype, device);
    return without_gil([&] { return numpy::arange(first, end, stride, options); });
}

AnyObject linspace(const ArrayLike& start, const ArrayLike& stop, const CountLike& num,
                   bool endpoint, bool retstep, const DTypeLike& dtype, std::int64_t axis,
                   const DeviceLike& device) {
    const numpy::ArrayLike from = to_array_like(start), to = to_array_like(stop);
    const std::uint64_t count = to_count(num, "num");
    const ArrayOptions options = to_options(dtype, device);
    nb::object values =
        to_object(without_gil([&] { return numpy::linspace(from, to, count, endpoint, options); }));
    if (axis != 0) values = array_function("moveaxis")(values, 0, axis);
    if (!retstep) return AnyObject(values);
    const nb::handle host = numpy().module;
    if (count < (endpoint ? 2U : 1U)) return AnyObject(nb::make_tuple(values, host.attr("nan")));
    const nb::object distance = host.attr("subtract")(stop, start);
    return AnyObject(nb::make_tuple(values, distance / nb::int_(endpoint ? count - 1 : count)));
}

Buffer logspace(const ArrayLike& start, const ArrayLike& stop, const CountLike& num, bool endpoint,
                const ArrayLike& base, const DTypeLike& dtype, const DeviceLike& device) {
    const numpy::ArrayLike from = to_array_like(start), to = to_array_like(stop);
    const numpy::ArrayLike radix = to_array_like(base);
    const std::uint64_t count = to_count(num, "num");
    const ArrayOptions options = to_options(dtype, device);
    return without_gil([&] { return numpy::logspace(from, to, count, endpoint, radix, options); });
}

/// Converts the number of a diagonal. One beyond 64 bits is clamped, and is still in no matrix.
std::int64_t to_diagonal(nb::handle k) {
    const Py_ssize_t number = PyNumber_AsSsize_t(k.ptr(), nullptr);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return number;
}

template <Buffer (*make)(std::uint64_t, std::uint64_t, std::int64_t, const ArrayOptions&)>
Buffer matrix(const CountLike& rows, const std::optional<CountLike>& columns,
              const CountLike& diagonal, const DTypeLike& dtype, const DeviceLike& device) {
    const std::int64_t k = to_diagonal(diagonal);
    const std::uint64_t height = to_count(rows, "N");
    const std::uint64_t width = to_optional_count(columns, "M").value_or(height);
    const ArrayOptions options = to_options(dtype, device);
    return without_gil([&] { return make(height, width, k, options); });
}

template <Buffer (*keep)(const Buffer&, std::int64_t)>
Buffer triangle(const ArrayLike& x, const CountLike& diagonal) {
    const std::int64_t k = to_diagonal(diagonal);
    const Buffer source = to_buffer(x);
    return without_gil([&] { return keep(source, k); });
}

BufferTuple meshgrid(const nb::args& arrays, std::string_view indexing, bool sparse,
                     bool /*copy*/) {
    if (indexing != "xy" && indexing != "ij")
        throw ValueError(text::cat("meshgrid: indexing is 'xy' or 'ij', not '", indexing, "'."));
    const std::vector<Buffer> vectors = to_buffers(arrays);
    return to_buffer_tuple(
        without_gil([&] { return numpy::meshgrid(vectors, {indexing == "xy", sparse}); }));
}

Buffer indices(const ShapeLike& dimensions, const DTypeLike& dtype, const DeviceLike& device) {
    const Shape shape = to_shape(dimensions, "dimensions");
    const ArrayOptions options = to_options(dtype, device);
    return without_gil([&] { return numpy::indices(shape, options); });
}

void evaluate(const nb::args& arrays) {
    for (const nb::handle item : arrays) {
        const Buffer* buffer = buffer_in(item);
        if (buffer == nullptr)
            throw TypeError(text::cat("evaluate takes Buffers, not ", type_name_of(item), "."));
        without_gil([&] { numpy::evaluate(*buffer); });
    }
}

AnyObject array_namespace(const Buffer& /*self*/, std::optional<std::string_view> version) {
    if (version && !(version->size() == 7 && version->ends_with(".12") && *version >= "2021" &&
                     *version <= "2025.12")) {
        throw ValueError(text::cat(
            "pumice.numpy follows the array API from 2021.12 to 2025.12, not '", *version, "'."));
    }
    return AnyObject(nb::module_::import_("pumice.numpy"));
}

void bind_conversions(nb::module_& xp, BufferClass& buffer) {
    for (const char* name : {"asarray", "asanyarray"}) {
        xp.def(name, asarray, nb::arg(), "dtype"_a = nb::none(), "order"_a = nb::none(),
               nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
               "An array, a tensor, nested lists or a number as a Buffer, copied if need be.");
    }
    xp.def("array", array, nb::arg(), "dtype"_a = nb::none(), nb::kw_only(), "copy"_a.none() = true,
           "order"_a = nb::none(), "ndmin"_a = 0, "device"_a = nb::none(),
           "Like `asarray`, but copies by default.")
        .def("ascontiguousarray", ascontiguousarray, nb::arg(), "dtype"_a = nb::none(),
             nb::kw_only(), "device"_a = nb::none(),
             "Like `asarray`, but copies what is not in row-major order with no gaps.")
        .def("evaluate", evaluate, "Starts the deferred work that these Buffers stand for.");
    const auto* doc = "A new row-major array of the same values.";
    xp.def("copy", copy, nb::arg(), "order"_a = nb::none(), doc);
    buffer.def("copy", copy, "order"_a = nb::none(), doc)
        .def(
            "to_device",
            [](const ArrayLike& self, const DeviceLike& device, const AnyObject& stream) {
                if (!stream.is_none()) throw ValueError("to_device: `stream` must be None.");
                const Device target = without_gil([&] { return to_device(device); });
                return asarray(self, DTypeLike(nb::none()), {}, target, {});
            },
            nb::arg(), nb::kw_only(), "stream"_a = nb::none(),
            "This Buffer if it is on the device, and otherwise a copy that goes through the host.")
        .def("__array_namespace__", array_namespace, nb::kw_only(), "api_version"_a = nb::none(),
             "The module pumice.numpy.");
    xp.attr("from_dlpack") = nb::module_::import_("pumice._core").attr("from_dlpack");
}

}  // namespace

void bind_creation(nb::module_& xp, BufferClass& buffer) {
    bind_conversions(xp, buffer);
    bind_filled(xp, "empty", numpy::empty, "empty_like", numpy::empty_like,
                "A new array with undefined contents.");
    bind_filled(xp, "zeros", numpy::zeros, "zeros_like", numpy::zeros_like,
                "A new array of zeros.");
    bind_filled(xp, "ones", numpy::ones, "ones_like", numpy::ones_like, "A new array of ones.");
    const auto dtype = "dtype"_a = nb::none(), device = "device"_a = nb::none();
    xp.def("full", full, "shape"_a, "fill_value"_a, dtype, "order"_a = nb::none(), nb::kw_only(),
           device, "A new array of one value.")
        .def("full_like", full_like, nb::arg(), "fill_value"_a, dtype, "order"_a = nb::none(),
             nb::kw_only(), "shape"_a = nb::none(), device, "A new array of one value.")
        .def("arange", arange, "start"_a = nb::none(), "stop"_a = nb::none(), "step"_a.none() = 1,
             dtype, nb::kw_only(), device, "Counts from `start` up to, but not including, `stop`.")
        .def("linspace", linspace, "start"_a, "stop"_a, "num"_a = 50, "endpoint"_a = true,
             "retstep"_a = false, dtype, "axis"_a = 0, nb::kw_only(), device,
             "`num` evenly spaced values from `start` to `stop`.")
        .def("logspace", logspace, "start"_a, "stop"_a, "num"_a = 50, "endpoint"_a = true,
             "base"_a = 10.0, dtype, nb::kw_only(), device,
             "`base` to the power of each value of `linspace`.")
        .def("eye", matrix<numpy::eye>, "N"_a, "M"_a = nb::none(), "k"_a = 0, dtype, nb::kw_only(),
             device, "A matrix with ones on diagonal `k`.")
        .def("tri", matrix<numpy::tri>, "N"_a, "M"_a = nb::none(), "k"_a = 0, dtype, nb::kw_only(),
             device, "A matrix with ones on and below diagonal `k`.")
        .def(
            "identity",
            [](const CountLike& n, const DTypeLike& type, const DeviceLike& place) {
                return matrix<numpy::eye>(n, {}, CountLike(nb::int_(0)), type, place);
            },
            "n"_a, dtype, nb::kw_only(), device, "The identity matrix.")
        .def("tril", triangle<numpy::tril>, nb::arg(), "k"_a = 0,
             "The matrices with zeros above diagonal `k`.")
        .def("triu", triangle<numpy::triu>, nb::arg(), "k"_a = 0,
             "The matrices with zeros below diagonal `k`.")
        .def("meshgrid", meshgrid, "arrays"_a, "indexing"_a = "xy", "sparse"_a = false,
             "copy"_a = true,
             "For each vector, an array in which it runs along an axis of its own.")
        .def("indices", indices, "dimensions"_a, dtype, nb::kw_only(), device,
             "An array whose item `i` holds each position's index along axis `i`.");
}

}  // namespace pumice::python
