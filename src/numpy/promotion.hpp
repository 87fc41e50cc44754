#pragma once

// Turns the operands of a function into those of the array layer: it finds their common type,
// device and shape, and converts each of them. `function` is for messages.

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "array/array.hpp"
#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// Operands lists the addresses of some operands, as in `{&a, &b}`.
using Operands = std::initializer_list<const ArrayLike*>;

/// The kinds of number, in the order in which each can stand for those before it.
enum class Kind : std::uint8_t { boolean, integer, real, complex };
Kind kind_of(Scalar type);
/// Returns the smallest floating-point type that holds an integer type, and any other unchanged.
Scalar inexact_type_of(Scalar type);

/// A Promotion finds the common type of the operands and types that are added to it.
class Promotion {
public:
    explicit Promotion(std::string_view function) : function_(function) {}

    void add(Scalar type);
    void add(const ArrayLike& operand);
    /// Returns the common type. Something must have been added.
    Scalar type() const;

private:
    std::string_view function_;
    std::optional<Scalar> typed_;
    /// The default type of the highest kind of number among those that have no dtype.
    std::optional<Scalar> weak_;
};

/// Returns an operand's own type. For a number without a dtype, that is NumPy's default.
Scalar type_of(std::string_view function, const ArrayLike& operand);
const Shape& shape_of(const ArrayLike& operand);

Scalar common_type(std::string_view function, Operands operands);
/// Returns the device of the Buffers among the operands, or the default device if there are none.
/// Throws a BindingError if they are on several.
Device common_device(std::string_view function, Operands operands);
/// Returns the shape that the operands broadcast to, or throws a ValueError.
Shape common_shape(std::string_view function, Operands operands);

/// Returns the value of an operand of one element. For a Buffer, that waits for the device.
Number number_of(std::string_view function, const ArrayLike& operand);
std::complex<double> value_of(const Number& number);
/// Returns -1 if the whole part of a number is below the range of an integer type or of booleans, 1
/// if it is above that range or is NaN, and otherwise 0.
int side_of_range(const Number& number, Scalar type);

/// Returns a host array in the type of the Buffer that it is compared with, if the device lacks
/// their common type and the conversion changes no value. Any other operand is returned as it is.
ArrayLike narrowed_for_comparison(std::string_view function, const ArrayLike& operand,
                                  const ArrayLike& other);

/// Converts a number. Throws an OverflowError if it has no dtype and is outside the range of an
/// integer `type`, and a TypeError if it is complex, has no dtype, and `type` is not complex.
array::Constant to_constant(std::string_view function, const Number& number, Scalar type);
/// Converts an operand to `type`, whatever is lost. A Buffer must be on `device`, and a host array
/// is uploaded to it. Throws a FeatureError if the device lacks the type.
array::Term to_term(std::string_view function, const ArrayLike& operand, Scalar type,
                    const Device& device);
/// Converts as `to_term` does, but makes a Buffer of a number too. A Buffer that has the type is
/// not copied.
Buffer to_buffer(std::string_view function, const ArrayLike& operand, Scalar type,
                 const Device& device);

}  // namespace pumice::numpy
