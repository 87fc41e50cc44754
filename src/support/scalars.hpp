#pragma once

// Classifies scalars. A boolean is neither an integer nor a float, and a pointer counts as an
// unsigned integer.

#include "pumice/type.hpp"

namespace pumice {

constexpr bool is_integer(Scalar scalar) {
    return (scalar >= Scalar::i8 && scalar <= Scalar::u64) || scalar == Scalar::pointer;
}

constexpr bool is_signed_integer(Scalar scalar) {
    return scalar == Scalar::i8 || scalar == Scalar::i16 || scalar == Scalar::i32 ||
           scalar == Scalar::i64;
}

constexpr bool is_float(Scalar scalar) { return scalar != Scalar::boolean && !is_integer(scalar); }

/// Returns whether an image channel of this type is normalized: its range stands for 0 to 1.
constexpr bool is_unorm_channel(Scalar scalar) {
    return scalar == Scalar::u8 || scalar == Scalar::u16;
}

}  // namespace pumice
