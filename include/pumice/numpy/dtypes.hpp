#pragma once

// Element types, and the rules of NumPy 2 for mixing them.

#include <cstdint>
#include <span>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// Returns the smallest type that holds the values of both types, as NumPy chooses it.
PUMICE_API Scalar promote_types(Scalar a, Scalar b);
/// Returns the type of arithmetic on these operands. A number without a dtype counts only by its
/// kind: a boolean, an integer, a real or a complex number.
PUMICE_API Scalar result_type(std::span<const ArrayLike> operands);
PUMICE_API Scalar result_type(const ArrayLike& a, const ArrayLike& b);

/// A Casting says which conversions are allowed: none, those that keep every value, also those to
/// a smaller type of the same kind, or all.
enum class Casting : std::uint8_t { no, safe, same_kind, unsafe };
PUMICE_API bool can_cast(Scalar from, Scalar to, Casting casting = Casting::safe);

/// Returns whether arrays of this type can be used on a device.
PUMICE_API bool is_supported(Scalar dtype, const Device& device = {});

/// Returns the values converted to `dtype`. Without `copy`, a Buffer of that type is itself
/// returned.
PUMICE_API Buffer astype(const ArrayLike& x, Scalar dtype, bool copy = true);

/// A FloatInfo gives the limits of a floating-point type.
struct FloatInfo {
    Scalar dtype;
    std::uint32_t bits;
    double eps, max, min, smallest_normal;
};
/// Returns the limits of a floating-point type, or of the parts of a complex one.
PUMICE_API FloatInfo finfo(Scalar dtype);

/// An IntegerInfo gives the limits of an integer type.
struct IntegerInfo {
    Scalar dtype;
    std::uint32_t bits;
    std::uint64_t max;
    std::int64_t min;
};
PUMICE_API IntegerInfo iinfo(Scalar dtype);

}  // namespace pumice::numpy
