#pragma once

// The types and the form of the results of reductions and products.

#include <string_view>

#include "array/array.hpp"
#include "array/library.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"

namespace pumice::numpy {

/// Returns the type in which values are summed: float32 for 16-bit floats, and otherwise their own.
inline Scalar summed_as(Scalar type) { return is_float(type) ? array::computed_as(type) : type; }

/// Returns the type of a mean or a norm: float64 for booleans and integers.
inline Scalar inexact_type(Scalar type) {
    return is_float(type) || is_complex(type) ? type : Scalar::f64;
}

/// Returns `x` itself if its elements are numbers of this type, and otherwise converts it.
inline Buffer converted(Buffer x, Scalar type) {
    const Type& element = *x.dtype();
    if (element.kind == Type::Kind::scalar && element.scalar == type) return x;
    return astype(x, type);
}

/// Converts a result to its type, and makes one of no dimensions a scalar.
inline Buffer finished(Buffer result, Scalar type) {
    if (result.dtype()->scalar == type && (!result.shape().empty() || result.is_scalar()))
        return result;
    return array::convert(result, type, result.shape(), result.device(), result.shape().empty());
}

/// Throws a ValueError unless `out` has the shape of the result.
inline void require_shape_of(std::string_view function, const Buffer& result, const Buffer& out) {
    if (out.shape() == result.shape()) return;
    throw ValueError(text::cat(function, ": the result has the shape ", shape_text(result.shape()),
                               ", but is to be stored in an array of the shape ",
                               shape_text(out.shape()), "."));
}

}  // namespace pumice::numpy
