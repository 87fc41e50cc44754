#include "numpy/promotion.hpp"

#include <cmath>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "layout/types/shapes.hpp"
#include "numpy/arguments.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using text::cat;

Scalar default_type_of(const Number& number) {
    if (std::holds_alternative<bool>(number.value)) return Scalar::boolean;
    if (std::holds_alternative<std::complex<double>>(number.value)) return Scalar::c128;
    const bool is_real = std::holds_alternative<double>(number.value) && !number.is_huge_integer;
    return is_real ? Scalar::f64 : Scalar::i64;
}

[[noreturn]] void throw_overflow(std::string_view function, const Number& number, Scalar type) {
    const std::string shown = std::visit(
        []<class T>(T value) {
            if constexpr (std::is_arithmetic_v<T>) {
                return cat(value);
            } else {
                return cat(value.real());
            }
        },
        number.value);
    throw OverflowError(
        cat(function, ": ", shown, " is out of range for ", name_of(type), ". Use a wider dtype."));
}

template <class T>
std::complex<double> complex_at(const Array& array) {
    std::complex<T> value;
    array.copy_to(Array::view(static_cast<void*>(&value), scalar_type(array.element->scalar), {}));
    return value;
}

/// Uploads a host array. If the device lacks the array's own type, the host converts it.
Buffer upload(std::string_view function, const ArrayLike& operand, Scalar type,
              const Device& device) {
    const Array& array = *operand.get_if<Array>();
    array::require_support(type, device.info());
    if (array::supports(type_of(function, operand), device.info())) return Buffer(array, device);
    const Array converted = Array::empty(scalar_type(type), array.shape);
    array.copy_to(converted);
    return Buffer(converted, device);
}

}  // namespace

Kind kind_of(Scalar type) {
    if (type == Scalar::boolean) return Kind::boolean;
    if (is_integer(type)) return Kind::integer;
    return is_complex(type) ? Kind::complex : Kind::real;
}

Scalar inexact_type_of(Scalar type) {
    if (kind_of(type) >= Kind::real) return type;
    if (size_of(type) == 1) return Scalar::f16;
    return size_of(type) == 2 ? Scalar::f32 : Scalar::f64;
}

void Promotion::add(Scalar type) { typed_ = typed_ ? promote_types(*typed_, type) : type; }

void Promotion::add(const ArrayLike& operand) {
    const auto* number = operand.get_if<Number>();
    if (number == nullptr || number->dtype) return add(type_of(function_, operand));
    const Scalar type = default_type_of(*number);
    if (!weak_ || kind_of(type) > kind_of(*weak_)) weak_ = type;
}

Scalar Promotion::type() const {
    if (!typed_ && !weak_) throw ValueError(cat(function_, " needs at least one array or dtype."));
    if (!typed_) return *weak_;
    if (!weak_ || kind_of(*weak_) <= kind_of(*typed_)) return *typed_;
    return is_float(*typed_) ? promote_types(*typed_, Scalar::c64) : *weak_;
}

Scalar type_of(std::string_view function, const ArrayLike& operand) {
    if (const auto* buffer = operand.get_if<Buffer>()) return scalar_of(function, *buffer);
    if (const auto* number = operand.get_if<Number>()) {
        if (number->dtype) return *number->dtype;
        const auto* large = std::get_if<std::uint64_t>(&number->value);
        return large != nullptr && !std::in_range<std::int64_t>(*large) ? Scalar::u64
                                                                        : default_type_of(*number);
    }
    const Array& array = *operand.get_if<Array>();
    layout::require_element(array);
    if (array.element->kind == Type::Kind::scalar) return array.element->scalar;
    throw TypeError(cat(function, ": the host array holds ", array.element->name,
                        ", not numbers. Use one of its members."));
}

const Shape& shape_of(const ArrayLike& operand) {
    static const Shape none;
    if (const auto* buffer = operand.get_if<Buffer>()) return buffer->shape();
    const auto* array = operand.get_if<Array>();
    return array != nullptr ? array->shape : none;
}

Scalar common_type(std::string_view function, Operands operands) {
    if (operands.size() == 1) return type_of(function, **operands.begin());
    Promotion promotion(function);
    for (const ArrayLike* operand : operands) promotion.add(*operand);
    return promotion.type();
}

Device common_device(std::string_view function, Operands operands) {
    std::optional<Device> device;
    for (const ArrayLike* operand : operands) {
        const auto* buffer = operand->get_if<Buffer>();
        if (buffer == nullptr) continue;
        if (device) {
            require_device(function, *buffer, *device);
        } else {
            device = buffer->device();
        }
    }
    return device ? std::move(*device) : Device();
}

Shape common_shape(std::string_view function, Operands operands) {
    Shape shape;
    for (const ArrayLike* operand : operands) broadcast_with(function, shape, shape_of(*operand));
    return shape;
}

Number number_of(std::string_view function, const ArrayLike& operand) {
    if (const auto* number = operand.get_if<Number>()) return *number;
    const Scalar type = type_of(function, operand);
    if (product(shape_of(operand)) != 1) {
        throw TypeError(cat(function, " takes a number here, not an array of shape ",
                            shape_text(shape_of(operand)), "."));
    }
    const auto* buffer = operand.get_if<Buffer>();
    Array array = buffer != nullptr ? buffer->read() : *operand.get_if<Array>();
    array.shape.clear();
    array.strides.clear();
    if (type == Scalar::boolean) return {array.to<bool>(), type};
    if (is_signed_integer(type)) return {array.to<std::int64_t>(), type};
    if (is_integer(type)) return {array.to<std::uint64_t>(), type};
    if (is_float(type)) return {array.to<double>(), type};
    return {type == Scalar::c64 ? complex_at<float>(array) : complex_at<double>(array), type};
}

std::complex<double> value_of(const Number& number) {
    return std::visit(
        []<class T>(T value) -> std::complex<double> {
            if constexpr (std::is_arithmetic_v<T>) {
                return static_cast<double>(value);
            } else {
                return value;
            }
        },
        number.value);
}

int side_of_range(const Number& number, Scalar type) {
    const IntegerInfo range = type == Scalar::boolean ? IntegerInfo{type, 1, 1, 0} : iinfo(type);
    const auto side_of = [&](auto integer) {
        if (std::cmp_less(integer, range.min)) return -1;
        return std::cmp_greater(integer, range.max) ? 1 : 0;
    };
    if (const auto* integer = std::get_if<std::int64_t>(&number.value)) return side_of(*integer);
    if (const auto* integer = std::get_if<std::uint64_t>(&number.value)) return side_of(*integer);
    const double whole = std::trunc(value_of(number).real());
    if (number.is_huge_integer || !(whole >= -0x1p63 && whole < 0x1p64)) return whole < 0 ? -1 : 1;
    return whole < 0 ? side_of(static_cast<std::int64_t>(whole))
                     : side_of(static_cast<std::uint64_t>(whole));
}

ArrayLike narrowed_for_comparison(std::string_view function, const ArrayLike& operand,
                                  const ArrayLike& other) {
    const auto* array = operand.get_if<Array>();
    const auto* buffer = other.get_if<Buffer>();
    if (array == nullptr || buffer == nullptr) return operand;
    const Scalar common = common_type(function, {&operand, &other});
    if (is_complex(common) || is_supported(common, buffer->device())) return operand;
    const Array narrow = Array::empty(buffer->dtype(), array->shape);
    try {
        array->copy_to(narrow);
        if (narrow.to_vector<double>() == array->to_vector<double>()) return narrow;
    } catch (const BindingError&) {  // NOLINT(bugprone-empty-catch): a value does not fit.
    }
    return operand;
}

array::Constant to_constant(std::string_view function, const Number& number, Scalar type) {
    if (!number.dtype && type != Scalar::boolean) {
        if (std::holds_alternative<std::complex<double>>(number.value) && !is_complex(type)) {
            throw TypeError(cat(function, ": a complex number cannot become ", name_of(type),
                                ". Take its real part."));
        }
        if (is_integer(type) && side_of_range(number, type) != 0)
            throw_overflow(function, number, type);
    }
    if (const auto* integer = std::get_if<std::int64_t>(&number.value))
        return array::Constant::of(type, *integer);
    if (const auto* integer = std::get_if<std::uint64_t>(&number.value))
        return array::Constant::of(type, *integer);
    return array::Constant::of(type, value_of(number));
}

array::Term to_term(std::string_view function, const ArrayLike& operand, Scalar type,
                    const Device& device) {
    if (const auto* number = operand.get_if<Number>()) return to_constant(function, *number, type);
    return to_buffer(function, operand, type, device);
}

Buffer to_buffer(std::string_view function, const ArrayLike& operand, Scalar type,
                 const Device& device) {
    if (const auto* number = operand.get_if<Number>())
        return array::convert(to_constant(function, *number, type), type, {}, device);
    const auto* given = operand.get_if<Buffer>();
    Buffer buffer = given != nullptr ? *given : upload(function, operand, type, device);
    require_device(function, buffer, device);
    if (scalar_of(function, buffer) == type) return buffer;
    return array::convert(buffer, type, buffer.shape(), device, buffer.is_scalar());
}

}  // namespace pumice::numpy
