#include "ops/matmul/epilogue_arrays.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "layout/packing/matching.hpp"
#include "layout/packing/values.hpp"
#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"

namespace pumice::ops {
namespace {

/// Returns the 32-bit type that stands in for a type, and which every device can read.
Scalar wide_type(Scalar scalar) {
    if (scalar == Scalar::boolean || scalar == Scalar::u32) return scalar;
    return is_integer(scalar) ? Scalar::i32 : Scalar::f32;
}

/// Returns the largest magnitude among the finite doubles in a host value, or 0 if it has none.
double largest_double(const Value& value) {
    double largest = 0;
    const auto add = [&](double number) {
        if (std::isfinite(number)) largest = std::max(largest, std::abs(number));
    };
    if (const auto* number = value.get_if<double>()) {
        add(*number);
    } else if (const auto* list = value.get_if<List>()) {
        for (const Value& item : *list) add(largest_double(item));
    } else if (const auto* array = value.get_if<Array>();
               array != nullptr && array->element->kind == Type::Kind::scalar &&
               array->element->scalar == Scalar::f64) {
        for (const double item : array->to_vector<double>()) add(item);
    }
    return largest;
}

/// Throws a BindingError if float32 would make a finite number infinite, or all the numbers zero.
void require_float32_range(const std::string& name, const Value& value) {
    using Limits = std::numeric_limits<float>;
    const double largest = largest_double(value);
    // Numbers less than half a step above the largest float still round to it.
    constexpr double overflow = Limits::max() + 0x1p103;
    if (largest == 0 || (largest >= Limits::min() && largest < overflow)) return;
    throw BindingError(
        text::cat("matmul: the magnitude of '", name, "' reaches ", largest,
                  ", but an epilogue computes in float32, whose range is about 1.2e-38 to 3.4e38. "
                  "Scale it, or convert it to float32 yourself."));
}

/// Returns GLSL for the 32-bit form of the number in `bits`. See shaders/widen.comp.
std::string_view decoder(Scalar scalar) {
    if (scalar == Scalar::f16) return "floatBitsToUint(unpackHalf2x16(bits).x)";
    if (scalar == Scalar::bf16) return "bits << 16";
    return is_signed_integer(scalar) ? "uint(bitfieldExtract(int(bits), 0, BITS))" : "bits";
}

/// Converts a Buffer of 8- or 16-bit numbers to 32 bits, on the device.
Buffer widened(const Buffer& narrow) {
    const Device device = narrow.device();
    const Scalar scalar = narrow.dtype()->scalar;
    const std::uint64_t count = product(narrow.shape());
    Buffer wide = Buffer::empty(narrow.shape(), scalar_type(wide_type(scalar)), device);
    kernel_for({"matmul/widen.comp", {{"BITS", 8 * size_of(scalar)}, {"DECODE", decoder(scalar)}}},
               device)
        .run(count, {{"source", narrow.as_bytes()}, {"target", wide.as_bytes()}, {"count", count}});
    return wide;
}

}  // namespace

Buffer epilogue_array(const std::string& name, const Value& value, const Device& device) {
    // One 64-bit element is converted as a host number is, which checks its range.
    if (const std::optional<Buffer> number = buffer_in(value);
        number && number->is_scalar() && number->dtype()->size == 8) {
        return epilogue_array(name, number->read(), device);
    }
    require_float32_range(name, value);
    const auto upload_as = [&](const Shape& shape, Scalar scalar) {
        const TypePtr type = layout::buffer_type(shape, scalar_type(wide_type(scalar)));
        return Buffer::with_layout(Layout(type, name), value, {}, device);
    };
    if (layout::is_number(value)) return upload_as({}, layout::buffer_type(value)->scalar);
    const Operand operand("matmul", name, value, device);
    if (operand.count() > std::numeric_limits<std::int32_t>::max()) {
        throw LimitError(text::cat("matmul: ", operand.describe(),
                                   " has 2^31 elements or more, but an epilogue indexes with ints. "
                                   "Leave it out of the epilogue, or work in parts."));
    }
    if (value.get_if<Array>() != nullptr && operand.dtype()->kind == Type::Kind::scalar) {
        return upload_as(operand.shape(), operand.dtype()->scalar);
    }
    const Scalar scalar =
        operand.require_type({Scalar::f32, Scalar::f16, Scalar::bf16, Scalar::i32, Scalar::u32,
                              Scalar::i16, Scalar::u16, Scalar::i8, Scalar::u8, Scalar::boolean});
    const bool readable = stores(scalar, device.info()) && computes_with(scalar, device.info());
    return readable ? operand.buffer() : widened(operand.buffer());
}

}  // namespace pumice::ops
