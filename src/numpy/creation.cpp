#include "pumice/numpy/creation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include <memory>
#include <utility>
#include <variant>

#include "numpy/arguments.hpp"
#include "numpy/promotion.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using runtime::description_of;
using text::cat;

Device device_of(const ArrayOptions& options) {
    return options.device ? *options.device : Device();
}

/// Returns the device that the options name, or else that of the Buffers among the operands.
Device device_of(std::string_view function, const ArrayOptions& options, Operands operands) {
    return options.device ? *options.device : common_device(function, operands);
}

bool holds_structs(const ArrayLike& x) {
    if (const auto* buffer = x.get_if<Buffer>()) return buffer->dtype()->kind != Type::Kind::scalar;
    const auto* array = x.get_if<Array>();
    return array != nullptr && array->element && array->element->kind != Type::Kind::scalar;
}

ArrayOptions options_like(std::string_view function, const Buffer& x, const ArrayOptions& options) {
    return {options.dtype ? *options.dtype : scalar_of(function, x),
            options.device.value_or(x.device())};
}

/// Returns a view that does not behave as the list or the bytes that a Buffer was made from.
Buffer as_plain_array(const Buffer& x) {
    const runtime::BufferState& state = description_of(x);
    if (state.origin == Buffer::Origin::array) return x;
    return Buffer(std::make_shared<runtime::BufferState>(state.memory, state.element, state.view,
                                                         Buffer::Origin::array));
}

/// Returns each position's index along one axis of `shape`, as `type`.
Buffer positions(const Shape& shape, std::size_t axis, Scalar type, const Device& device) {
    const Scalar index = std::in_range<std::int32_t>(shape[axis]) ? Scalar::i32 : Scalar::i64;
    return array::convert(array::Coordinate{axis, index}, type, shape, device);
}

/// Returns the number of the diagonal on which each element of a matrix lies.
Buffer diagonal_numbers(std::uint64_t rows, std::uint64_t columns, const Device& device) {
    const bool small = std::in_range<std::int32_t>(rows | columns);
    const Scalar type = small ? Scalar::i32 : Scalar::i64;
    const std::array<array::Term, 2> terms{array::Coordinate{1, type}, array::Coordinate{0, type}};
    return array::map({"subtract", type, type}, terms, {rows, columns}, device);
}

/// Keeps the elements whose diagonal's number compares as true with `k`, and zeroes the others.
Buffer triangle(std::string_view function, const Buffer& x, Ufunc comparison, std::int64_t k) {
    const Shape& shape = x.shape();
    if (shape.empty()) throw ValueError(cat(function, " takes an array of at least one axis."));
    const std::uint64_t rows = shape[shape.size() > 1 ? shape.size() - 2 : 0];
    return where(call(comparison, diagonal_numbers(rows, shape.back(), x.device()), k), x, false);
}

bool is_whole(const Number& number) {
    return !std::holds_alternative<double>(number.value) &&
           !std::holds_alternative<std::complex<double>>(number.value);
}

/// Returns the whole part of a number modulo 2^64.
std::uint64_t bits_of(const Number& number) {
    if (const auto* integer = std::get_if<std::uint64_t>(&number.value)) return *integer;
    if (const auto* integer = std::get_if<std::int64_t>(&number.value))
        return static_cast<std::uint64_t>(*integer);
    const double real = value_of(number).real();
    if (!(std::abs(real) < 0x1p64)) return 0;
    const auto magnitude = static_cast<std::uint64_t>(std::abs(real));
    return real < 0 ? 0 - magnitude : magnitude;
}

/// Returns how many values `arange` gives.
std::uint64_t range_length(const Number& start, const Number& stop, const Number& step) {
    const double from = value_of(start).real(), to = value_of(stop).real();
    const double by = value_of(step).real();
    if (by == 0) throw ValueError("arange: the step is zero.");
    if (is_whole(start) && is_whole(stop) && is_whole(step) && std::abs(to - from) < 0x1p62) {
        // Doubles cannot tell large integers apart.
        const auto distance = static_cast<std::int64_t>(bits_of(stop) - bits_of(start));
        if (distance == 0 || (distance < 0) != (by < 0)) return 0;
        const std::uint64_t stride = by < 0 ? 0 - bits_of(step) : bits_of(step);
        return (static_cast<std::uint64_t>(std::abs(distance) - 1) / stride) + 1;
    }
    const double steps = (to - from) / by;
    if (!(steps < 0x1p62)) throw ValueError("arange: the range has no end, or is far too long.");
    // A step so long that the quotient underflows still leaves the start.
    if (steps == 0 && to != from) return std::signbit(steps) ? 0 : 1;
    return steps > 0 ? static_cast<std::uint64_t>(std::ceil(steps)) : 0;
}

/// Returns the step as NumPy finds it: the difference of the first two values, each as `type`.
Number rounded_step(const Number& start, const Number& step, Scalar type) {
    const double first = value_of(start).real(), second = first + value_of(step).real();
    if (is_integer(type)) {
        const bool whole = is_whole(start) && is_whole(step);
        return {whole ? bits_of(step) : bits_of({second}) - bits_of(start), type};
    }
    if (real_type_of(type) == Scalar::f64) return {second - first};
    return {static_cast<double>(static_cast<float>(second) - static_cast<float>(first))};
}

/// Returns `counts * (stop - start) / steps`, rounded as in NumPy's `linspace`.
Buffer offsets_from_start(const Buffer& counts, const ArrayLike& start, const ArrayLike& stop,
                          std::uint64_t steps) {
    const Scalar type = counts.dtype()->scalar;
    const auto *from = start.get_if<Number>(), *to = stop.get_if<Number>();
    if (from != nullptr && to != nullptr && !from->dtype && !to->dtype && is_float(type)) {
        const double distance = value_of(*to).real() - value_of(*from).real();
        const double step = distance / static_cast<double>(steps);
        return step != 0 ? multiply(counts, step) : multiply(divide(counts, steps), distance);
    }
    const Buffer distance = subtract(to_buffer("linspace", stop, type, counts.device()),
                                     to_buffer("linspace", start, type, counts.device()));
    const Buffer step = divide(distance, steps);
    return where(equal(step, 0), multiply(divide(counts, steps), distance), multiply(counts, step));
}

/// Returns `linspace`'s values in the type that NumPy computes them in. If the device lacks that,
/// and the result does not need it, they are computed in single precision.
Buffer spaced(const ArrayLike& start, const ArrayLike& stop, std::uint64_t count, bool endpoint,
              const ArrayOptions& options) {
    const Device device = device_of("linspace", options, {&start, &stop});
    const ArrayLike inexact = 1.0;
    Scalar type = common_type("linspace", {&start, &stop, &inexact});
    if (options.dtype && !is_integer(*options.dtype) && !is_supported(type, device))
        type = is_complex(type) ? Scalar::c64 : Scalar::f32;

    Shape shape(1 + common_shape("linspace", {&start, &stop}).size(), 1);
    shape[0] = count;
    const bool has_end = endpoint && count > 1;
    const std::uint64_t steps = has_end ? count - 1 : std::max<std::uint64_t>(count, 1);
    const Buffer offsets =
        offsets_from_start(positions(shape, 0, type, device), start, stop, steps);
    const UfuncOptions in_type{.dtype = type, .casting = Casting::unsafe};
    Buffer values = add(offsets, start, in_type);
    if (!has_end) return values;
    const Scalar index = std::in_range<std::int32_t>(count) ? Scalar::i32 : Scalar::i64;
    return where(equal(positions(shape, 0, index, device), steps),
                 to_buffer("linspace", stop, type, device), values);
}

}  // namespace

Buffer asarray(const ArrayLike& x, const ArrayOptions& options, std::optional<bool> copy) {
    const Device device = device_of("asarray", options, {&x});
    const auto* buffer = x.get_if<Buffer>();
    const bool structs = !options.dtype && holds_structs(x);
    const bool is_there = buffer != nullptr && buffer->device() == device;
    if (is_there && copy != true && (!options.dtype || options.dtype == type_of("asarray", x))) {
        // A scalar never changes, so an array of its value needs memory of its own.
        if (!buffer->is_scalar() || copy == false) return as_plain_array(*buffer);
    }
    if (copy == false) {
        throw ValueError(
            "asarray: copy=False needs a Buffer that has the dtype and the device already.");
    }
    if (buffer != nullptr && !is_there) return asarray(buffer->read(), {options.dtype, device});
    if (structs) {
        return is_there ? as_plain_array(runtime::packed_copy(*buffer))
                        : Buffer(*x.get_if<Array>(), device);
    }
    const Scalar own = type_of("asarray", x), type = options.dtype.value_or(own);
    if (!is_there) return to_buffer("asarray", x, type, device);
    return array::convert(*buffer, type, buffer->shape(), device);
}

Buffer copy(const ArrayLike& x) {
    const auto* buffer = x.get_if<Buffer>();
    if (buffer == nullptr || !buffer->is_scalar()) return asarray(x, {}, true);
    return array::convert(*buffer, buffer->dtype()->scalar, {}, buffer->device(), true);
}

Buffer ascontiguousarray(const ArrayLike& x, const ArrayOptions& options) {
    Buffer result = array::packed(asarray(x, options));
    if (!result.shape().empty()) return result;
    const runtime::BufferState& state = description_of(result);
    const auto size = static_cast<std::int64_t>(state.element->size);
    return runtime::strided_view_of(result, {{1}, {size}, state.view.offset});
}

void evaluate(const Buffer& x) { array::evaluate(x); }

Buffer empty(const Shape& shape, const ArrayOptions& options) {
    const Scalar type = options.dtype.value_or(Scalar::f64);
    const Device device = device_of(options);
    array::require_support(type, device.info());
    return Buffer::empty(shape, scalar_type(type), device);
}

Buffer zeros(const Shape& shape, const ArrayOptions& options) { return full(shape, 0.0, options); }

Buffer ones(const Shape& shape, const ArrayOptions& options) { return full(shape, 1.0, options); }

Buffer full(const Shape& shape, const ArrayLike& value, const ArrayOptions& options) {
    if (shape.size() > max_type_depth)
        throw ValueError(cat("An array has at most ", max_type_depth, " axes."));
    Shape all = shape;
    broadcast_with("full", all, shape_of(value));
    if (all != shape) {
        throw ValueError(cat("full: a value of shape ", shape_text(shape_of(value)),
                             " cannot fill an array of shape ", shape_text(shape), "."));
    }
    const Scalar type = options.dtype ? *options.dtype : type_of("full", value);
    const Device device = device_of("full", options, {&value});
    return array::convert(to_term("full", value, type, device), type, shape, device);
}

Buffer empty_like(const Buffer& x, const ArrayOptions& options) {
    if (!options.dtype && holds_structs(x)) return zeros_like(x, options);
    return empty(x.shape(), options_like("empty_like", x, options));
}

Buffer zeros_like(const Buffer& x, const ArrayOptions& options) {
    if (!options.dtype && holds_structs(x))
        return Buffer::zeros(x.shape(), x.dtype(), options.device.value_or(x.device()));
    return zeros(x.shape(), options_like("zeros_like", x, options));
}

Buffer ones_like(const Buffer& x, const ArrayOptions& options) {
    return ones(x.shape(), options_like("ones_like", x, options));
}

Buffer full_like(const Buffer& x, const ArrayLike& value, const ArrayOptions& options) {
    return full(x.shape(), value, options_like("full_like", x, options));
}

Buffer arange(const ArrayLike& start, const ArrayLike& stop, const ArrayLike& step,
              const ArrayOptions& options) {
    const Device device = device_of("arange", options, {&start, &stop, &step});
    const std::array numbers{number_of("arange", start), number_of("arange", stop),
                             number_of("arange", step)};
    Scalar type = Scalar::i64;
    for (const Number& number : numbers) {
        if (std::holds_alternative<std::complex<double>>(number.value))
            throw TypeError("arange does not take complex numbers.");
        if (!is_whole(number)) type = Scalar::f64;
    }
    type = options.dtype.value_or(type);
    if (type == Scalar::boolean) throw TypeError("arange cannot count in booleans.");
    const auto& [first, end, stride] = numbers;
    const Shape shape{range_length(first, end, stride)};
    if (shape[0] == 0) return zeros(shape, {type, device});

    const Scalar counted = is_float(type) ? promote_types(type, Scalar::f32) : type;
    Buffer values = positions(shape, 0, counted, device);
    const Number delta = rounded_step(first, stride, counted);
    if (value_of(delta) != 1.0 && shape[0] > 1) values = multiply(values, delta);
    if (value_of(first) != 0.0) {
        const Number weak{.value = first.value, .is_huge_integer = first.is_huge_integer};
        values = add(values, weak, {.dtype = counted, .casting = Casting::unsafe});
    }
    return astype(values, type, false);
}

Buffer linspace(const ArrayLike& start, const ArrayLike& stop, std::uint64_t count, bool endpoint,
                const ArrayOptions& options) {
    Buffer values = spaced(start, stop, count, endpoint, options);
    if (!options.dtype) return values;
    return astype(is_integer(*options.dtype) ? floor(values) : values, *options.dtype, false);
}

Buffer logspace(const ArrayLike& start, const ArrayLike& stop, std::uint64_t count, bool endpoint,
                const ArrayLike& base, const ArrayOptions& options) {
    if (!shape_of(base).empty()) throw ValueError("logspace takes one number as its base.");
    const Buffer values = pow(base, spaced(start, stop, count, endpoint, options));
    return options.dtype ? astype(values, *options.dtype, false) : values;
}

Buffer eye(std::uint64_t rows, std::uint64_t columns, std::int64_t k, const ArrayOptions& options) {
    return astype(equal(diagonal_numbers(rows, columns, device_of(options)), k),
                  options.dtype.value_or(Scalar::f64), false);
}

Buffer tri(std::uint64_t rows, std::uint64_t columns, std::int64_t k, const ArrayOptions& options) {
    return astype(less_equal(diagonal_numbers(rows, columns, device_of(options)), k),
                  options.dtype.value_or(Scalar::f64), false);
}

Buffer tril(const Buffer& x, std::int64_t k) { return triangle("tril", x, Ufunc::less_equal, k); }

Buffer triu(const Buffer& x, std::int64_t k) {
    return triangle("triu", x, Ufunc::greater_equal, k);
}

std::vector<Buffer> meshgrid(std::span<const Buffer> vectors, const MeshOptions& options) {
    const auto axis_of = [&](std::size_t i) {
        return options.cartesian && vectors.size() > 1 && i < 2 ? 1 - i : i;
    };
    Shape shape(vectors.size());
    for (std::size_t i = 0; i < vectors.size(); ++i) shape[axis_of(i)] = vectors[i].count();
    std::vector<Buffer> grids;
    for (std::size_t i = 0; i < vectors.size(); ++i) {
        const Scalar type = scalar_of("meshgrid", vectors[i]);
        const Buffer flat = vectors[i].shape().size() == 1 ? vectors[i] : array::packed(vectors[i]);
        const runtime::BufferState& state = description_of(flat);
        layout::Strided view{Shape(shape.size(), 1), Strides(shape.size()), state.view.offset};
        view.shape[axis_of(i)] = flat.count();
        view.strides[axis_of(i)] = flat.shape().size() == 1
                                       ? flat.strides()[0]
                                       : static_cast<std::int64_t>(state.element->size);
        const Buffer line = runtime::strided_view_of(flat, std::move(view));
        grids.push_back(
            array::convert(line, type, options.sparse ? line.shape() : shape, line.device()));
    }
    return grids;
}

Buffer indices(const Shape& shape, const ArrayOptions& options) {
    const Scalar type = options.dtype.value_or(Scalar::i64);
    const Device device = device_of(options);
    Shape all{shape.size()};
    all.insert(all.end(), shape.begin(), shape.end());
    if (shape.empty()) return zeros(all, {type, device});
    const Buffer item = positions(all, 0, Scalar::i32, device);
    Buffer result = positions(all, 1, type, device);
    for (std::size_t axis = 1; axis < shape.size(); ++axis)
        result = where(equal(item, axis), positions(all, axis + 1, type, device), result);
    return result;
}

}  // namespace pumice::numpy
