#include "pumice/ops.hpp"

#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "convert/indexing.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

/// Opens the device that the caller named, if any. Call it without the GIL.
std::optional<Device> optional_device(const DeviceLike& device) {
    return device ? std::optional(to_device(device)) : std::nullopt;
}

Scalar to_scalar(const DTypeLike& dtype) {
    const TypePtr type = to_type(dtype);
    if (type->kind == Type::Kind::scalar) return type->scalar;
    throw BindingError("matmul: 'dtype' must be a type of number, not a struct or an array.");
}

bool on_device(const Value& value) { return value.get_if<Resource>() != nullptr; }

/// Returns the Buffer itself if `keep_on_device`. Otherwise reads it into a NumPy array, or a NumPy
/// scalar if it has no dimensions.
AnyObject result_of(const Buffer& buffer, bool keep_on_device) {
    if (keep_on_device) return AnyObject(nb::cast(buffer));
    const nb::object array = read_array(buffer);
    return AnyObject(buffer.shape().empty() ? nb::object(array[nb::tuple()]) : array);
}

AnyObject matmul(const AnyObject& a, const AnyObject& b, const AnyObject& out,
                 const std::optional<std::string>& epilogue, const std::optional<NamedValues>& bind,
                 bool transpose_a, bool transpose_b, const DTypeLike& dtype,
                 const std::optional<std::string>& method, const DeviceLike& device) {
    const Value left = to_value(a, "a"), right = to_value(b, "b");
    ops::MatmulOptions options{.epilogue = epilogue.value_or(""),
                               .transpose_a = transpose_a,
                               .transpose_b = transpose_b,
                               .method = method.value_or("")};
    options.out = to_optional_value(out, "out");
    if (bind) options.bind = to_record(*bind, "bind");
    if (!dtype.is_none()) options.dtype = to_scalar(dtype);
    const Buffer result = without_gil([&] {
        options.device = optional_device(device);
        return ops::matmul(left, right, options);
    });
    return options.out ? out : result_of(result, on_device(left) || on_device(right));
}

std::vector<std::string> matmul_methods(const DTypeLike& dtype, const DeviceLike& device) {
    const Scalar scalar = to_scalar(dtype);
    return without_gil([&] { return ops::matmul_methods(scalar, to_device(device)); });
}

AnyObject box_blur(const AnyObject& image, const CountLike& radius, const CountLike& passes,
                   std::string_view edge, const DeviceLike& device) {
    const std::uint64_t reach = to_count(radius, "radius");
    ops::BlurOptions options{.passes = to_count(passes, "passes"), .edge = ops::edge_named(edge)};
    const auto blur = [&](const auto& pixels) {
        return without_gil([&] {
            options.device = optional_device(device);
            return ops::box_blur(pixels, reach, options);
        });
    };
    if (nb::isinstance<Texture>(image)) return AnyObject(nb::cast(blur(nb::cast<Texture>(image))));
    if (nb::hasattr(image, "__dlpack_device__")) {
        const Value tensor = to_value(image, "image");
        if (on_device(tensor)) return AnyObject(nb::cast(blur(tensor)));
    }
    return AnyObject(to_numpy(blur(to_array(image))));
}

AnyObject reduce(const AnyObject& x, std::string_view op, const DeviceLike& device) {
    const Value source = to_value(x, "x");
    const Buffer result = without_gil([&] {
        return ops::reduce(source,
                           {.op = ops::reduction_named(op), .device = optional_device(device)});
    });
    return result_of(result, on_device(source));
}

AnyObject scan(const AnyObject& x, bool exclusive, const std::optional<std::string>& method,
               const DeviceLike& device) {
    const Value source = to_value(x, "x");
    const Buffer result = without_gil([&] {
        return ops::scan(source, {.exclusive = exclusive,
                                  .method = method.value_or(""),
                                  .device = optional_device(device)});
    });
    return result_of(result, on_device(source));
}

AnyObject sort(const AnyObject& keys, const AnyObject& values, const DeviceLike& device) {
    const Value unsorted = to_value(keys, "keys");
    const ops::SortOptions options{.device = without_gil([&] { return optional_device(device); })};
    if (values.is_none()) {
        return result_of(without_gil([&] { return ops::sort(unsorted, options); }),
                         on_device(unsorted));
    }
    const Value payload = to_value(values, "values");
    const auto sorted = without_gil([&] { return ops::sort(unsorted, payload, options); });
    const bool keep_on_device = on_device(unsorted) || on_device(payload);
    return AnyObject(nb::make_tuple(result_of(sorted.keys, keep_on_device),
                                    result_of(sorted.values, keep_on_device)));
}

}  // namespace

void bind_ops(nb::module_& module) {
    module.def(
        "matmul", matmul, "a"_a, "b"_a, "out"_a = nb::none(), "epilogue"_a = nb::none(),
        nb::kw_only(), "bind"_a = nb::none(), "transpose_a"_a = false, "transpose_b"_a = false,
        "dtype"_a = nb::none(), "method"_a = nb::none(), "device"_a = nb::none(),
        "`a @ b`, for float32, float16, bfloat16 or int8. The result is float32, or int32 for "
        "int8, unless `dtype` or `out` says otherwise.\n\n"
        "`epilogue` is a GLSL expression for what to store, of `value`, `row`, `column`, `batch`, "
        "`rows`, `columns` and the numbers and arrays in `bind`. An index that is out of range is "
        "an error. `method` is one of "
        "`matmul_methods`, or its first word; by default they are measured and the fastest is "
        "kept.");
    module.def("matmul_methods", matmul_methods, "dtype"_a, "device"_a = nb::none(),
               "The kernels and tiles that a device can multiply this type with.");
    module.def("box_blur", box_blur, "image"_a, "radius"_a, "passes"_a = 1, nb::kw_only(),
               "edge"_a = "zero", "device"_a = nb::none(),
               "Each channel's mean over a square of 2 * radius + 1 pixels. Beyond the image lie "
               "zeros, or with `edge='clamp'` the nearest pixels.");
    module.def("reduce", reduce, "x"_a, "op"_a = "sum", nb::kw_only(), "device"_a = nb::none(),
               "The 'sum', 'min' or 'max' of all the elements. Integers sum in 64 bits.");
    module.def(
        "scan", scan, "x"_a, "exclusive"_a = false, nb::kw_only(), "method"_a = nb::none(),
        "device"_a = nb::none(),
        "Running sums, as `numpy.cumsum(x, dtype=x.dtype)`. An exclusive scan starts with 0. "
        "`method` is 'look_back', 'no_wait' or 'passes'.");
    module.def("sort", sort, "keys"_a, "values"_a = nb::none(), nb::kw_only(),
               "device"_a = nb::none(),
               "The keys in ascending order, NaNs last; or, given values of any type, (keys, "
               "values). Equal keys keep their order.");
}

}  // namespace pumice::python
