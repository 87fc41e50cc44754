#pragma once

// Kinds of scalar. A boolean is of none, and a pointer is an unsigned integer.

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

/// The types in which pictures are kept, whose range stands for 0 to 1.
constexpr bool is_picture(Scalar scalar) { return scalar == Scalar::u8 || scalar == Scalar::u16; }

}  // namespace pumice
