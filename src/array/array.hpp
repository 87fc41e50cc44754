#pragma once

// Array expressions: the few primitives from which pumice::numpy and some of ops are built.
//
// `map`, `gather` and `reduce` record no command. They return a Buffer whose memory is deferred,
// and which stands for an expression. When its value is needed, the expression and those below it
// become one generated kernel. `assign` and `scatter` run at once, fused with their values.
//
// These functions neither promote nor check for the user: operands have the types that the routine
// takes, shapes that broadcast, and one device. Elements are scalars, except where it is stated.

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"

namespace pumice::array {

/// A Constant is a number that is passed to kernels as an argument, so that they serve any value.
struct Constant {
    /// Converts a number to `type`, as a C++ cast does. A 16-bit float is rounded to nearest.
    static Constant of(Scalar type, std::int64_t number);
    static Constant of(Scalar type, std::uint64_t number);
    static Constant of(Scalar type, std::complex<double> number);

    Scalar type = Scalar::boolean;
    /// The value as `computed_as(type)`, with a boolean as a 32-bit integer.
    std::array<std::byte, 16> bytes{};
};

/// A Coordinate is each element's own index along one axis of the result, as an int32, a uint32 or
/// a 64-bit integer.
struct Coordinate {
    std::size_t axis = 0;
    Scalar type = Scalar::i32;
};

/// A Term is an operand. A Buffer is broadcast to the shape of the result.
using Term = std::variant<Buffer, Constant, Coordinate>;

/// Returns whether the device can load, store and compute with this type.
bool supports(Scalar type, const DeviceInfo& device);
/// Throws a FeatureError that names the missing feature, unless the device `supports` the type.
void require_support(Scalar type, const DeviceInfo& device);

/// An Operation names a routine of the library (library.hpp), and the type that it gives.
struct Operation {
    std::string_view function;
    /// The type that selects the routine, usually that of the operands.
    Scalar type;
    Scalar result;
};

/// Applies a routine to each element. Throws a TypeError if the library lacks it for that type. A
/// result of no dimensions `is_scalar`.
Buffer map(const Operation& operation, std::span<const Term> operands, const Shape& shape,
           const Device& device);
/// Returns a new array of a term's values, converted to `type`. This also copies, fills and counts.
Buffer convert(const Term& values, Scalar type, const Shape& shape, const Device& device,
               bool is_scalar = false);

/// The ways to reduce. For booleans, `min` is "all" and `max` is "any". The four that compare let a
/// NaN win, and `argmin` and `argmax` give the first position, counted in row-major order over the
/// reduced axes.
enum class Reducer : std::uint8_t { sum, product, min, max, argmin, argmax };

/// Reduces the axes whose bits are set in `axes`, and removes them. Sums and products are formed
/// in `result`, to which the elements are converted; positions are int32 or int64; otherwise it is
/// the type of `x`. A reduced axis may be empty only for a sum or a product.
Buffer reduce(Reducer reducer, const Buffer& x, std::uint64_t axes, Scalar result);

/// Stores `values`, of the target's type, in a view, as if all were read before any is written.
void assign(const Buffer& target, const Term& values);

/// A Subscript is an array of indices along one axis of another array. A negative index counts from
/// the end. One that is out of range gives a BoundsError at the next wait, and no stray access.
struct Subscript {
    /// Integers of any type, which are broadcast to the frame's shape.
    Buffer indices;
    /// The axis's length, which is not 0, and its stride in bytes.
    std::uint64_t length = 0;
    std::int64_t stride = 0;
};

/// Reads an array by integer arrays. `frame` is a view with the result's shape, of the elements at
/// index 0 of every subscripted axis, and each subscript moves on from there.
Buffer gather(const Buffer& frame, std::span<const Subscript> subscripts);

/// What a scatter does with a value and the element that is there. With `replace`, any one of
/// several values for an element remains. The others are atomic, and so combine all of them.
enum class Combine : std::uint8_t { replace, add, multiply, min, max };

/// Writes the elements that `gather` would read, but only where the booleans `where` are true.
void scatter(const Buffer& frame, std::span<const Subscript> subscripts, const Term& values,
             Combine combine = Combine::replace, const std::optional<Buffer>& where = {});

/// These two return views of the components of complex numbers.
Buffer real_parts(const Buffer& x);
Buffer imaginary_parts(const Buffer& x);

/// Returns `x` if its elements are packed in row-major order from a multiple of `alignment` bytes,
/// and otherwise a copy that is.
Buffer packed(const Buffer& x, std::uint64_t alignment = 1);

/// Records the work that a Buffer's contents still need, without waiting for it.
void evaluate(const Buffer& x);

}  // namespace pumice::array
