#pragma once

// Classifies scalars. A boolean is neither an integer nor a float, a complex number is not a
// float, and a pointer counts as an unsigned integer.

#include <cstddef>

#include "pumice/type.hpp"

namespace pumice {

constexpr std::size_t scalar_count = static_cast<std::size_t>(Scalar::c128) + 1;

constexpr bool is_integer(Scalar scalar) {
    return (scalar >= Scalar::i8 && scalar <= Scalar::u64) || scalar == Scalar::pointer;
}

constexpr bool is_signed_integer(Scalar scalar) {
    return scalar == Scalar::i8 || scalar == Scalar::i16 || scalar == Scalar::i32 ||
           scalar == Scalar::i64;
}

constexpr bool is_complex(Scalar scalar) { return scalar == Scalar::c64 || scalar == Scalar::c128; }

constexpr bool is_float(Scalar scalar) { return scalar >= Scalar::f16 && scalar <= Scalar::f8e5m2; }

/// Returns the type of a complex number's parts, or `scalar` itself if it is not complex.
constexpr Scalar real_type_of(Scalar scalar) {
    if (!is_complex(scalar)) return scalar;
    return scalar == Scalar::c64 ? Scalar::f32 : Scalar::f64;
}

/// Returns whether an image channel of this type is normalized: its range stands for 0 to 1.
constexpr bool is_unorm_channel(Scalar scalar) {
    return scalar == Scalar::u8 || scalar == Scalar::u16;
}

}  // namespace pumice
