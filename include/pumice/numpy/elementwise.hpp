#pragma once

// Element-wise functions, which NumPy calls ufuncs. Operands are broadcast together and promoted
// to one type, and the work is deferred, so that a chain of calls becomes one kernel.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "pumice/numpy/arguments.hpp"
#include "pumice/numpy/dtypes.hpp"

// The table of ufuncs. Each row gives a function's name, and the rule in src/numpy/ufuncs.cpp
// that chooses the types that it takes and gives.
// clang-format off
#define PUMICE_UNARY_UFUNCS(X) \
    X(abs, magnitude) X(negative, numeric) X(positive, numeric) X(sign, numeric) \
    X(square, counting) X(reciprocal, counting) X(conj, counting) \
    X(ceil, rounding) X(floor, rounding) X(trunc, rounding) X(rint, inexact) X(fabs, floating) \
    X(sqrt, inexact) X(cbrt, floating) X(exp, inexact) X(exp2, inexact) X(expm1, inexact) \
    X(log, inexact) X(log2, inexact) X(log10, inexact) X(log1p, inexact) \
    X(sin, inexact) X(cos, inexact) X(tan, inexact) \
    X(asin, inexact) X(acos, inexact) X(atan, inexact) \
    X(sinh, inexact) X(cosh, inexact) X(tanh, inexact) \
    X(asinh, inexact) X(acosh, inexact) X(atanh, inexact) \
    X(deg2rad, floating) X(rad2deg, floating) \
    X(isnan, classifying) X(isinf, classifying) X(isfinite, classifying) X(signbit, sign_test) \
    X(bitwise_invert, bitwise) X(logical_not, logical)

#define PUMICE_BINARY_UFUNCS(X) \
    X(add, any) X(subtract, numeric) X(multiply, any) X(divide, dividing) X(pow, counting) \
    X(floor_divide, real) X(remainder, real) X(fmod, real) \
    X(maximum, any) X(minimum, any) X(fmax, any) X(fmin, any) \
    X(atan2, floating) X(hypot, floating) X(logaddexp, floating) X(copysign, floating) \
    X(nextafter, floating) X(heaviside, floating) \
    X(equal, comparing) X(not_equal, comparing) X(less, comparing) X(less_equal, comparing) \
    X(greater, comparing) X(greater_equal, comparing) \
    X(bitwise_and, bitwise) X(bitwise_or, bitwise) X(bitwise_xor, bitwise) \
    X(bitwise_left_shift, shifting) X(bitwise_right_shift, shifting) \
    X(logical_and, logical) X(logical_or, logical) X(logical_xor, logical)

// Each row gives NumPy's name for a ufunc, and then the standard's.
#define PUMICE_UFUNC_ALIASES(UNARY, BINARY) \
    UNARY(absolute, abs) UNARY(conjugate, conj) UNARY(fix, trunc) UNARY(invert, bitwise_invert) \
    UNARY(bitwise_not, bitwise_invert) UNARY(radians, deg2rad) UNARY(degrees, rad2deg) \
    UNARY(arcsin, asin) UNARY(arccos, acos) UNARY(arctan, atan) \
    UNARY(arcsinh, asinh) UNARY(arccosh, acosh) UNARY(arctanh, atanh) \
    BINARY(arctan2, atan2) BINARY(power, pow) BINARY(true_divide, divide) BINARY(mod, remainder) \
    BINARY(left_shift, bitwise_left_shift) BINARY(right_shift, bitwise_right_shift)
// clang-format on

namespace pumice::numpy {

/// A Ufunc names an element-wise function, for `call`.
enum class Ufunc : std::uint8_t {
#define PUMICE_ENUMERATOR(name, rule) name,
    PUMICE_UNARY_UFUNCS(PUMICE_ENUMERATOR) PUMICE_BINARY_UFUNCS(PUMICE_ENUMERATOR)
#undef PUMICE_ENUMERATOR
};

using pumice::name_of;
PUMICE_API std::string_view name_of(Ufunc ufunc);
/// Returns the number of operands that a ufunc takes.
PUMICE_API std::size_t arity_of(Ufunc ufunc);

struct UfuncOptions {
    /// The array that takes the result, and that is returned. Operands are broadcast to its shape,
    /// and may overlap it.
    std::optional<Buffer> out{};
    /// Booleans that select the elements to store. The others keep their values in `out`, and are
    /// zero without it.
    std::optional<ArrayLike> where{};
    /// The type to compute in, instead of the one that the operands are promoted to.
    std::optional<Scalar> dtype{};
    /// The conversions that are allowed to `dtype`, and from the result to `out`.
    Casting casting = Casting::same_kind;
};

/// Applies a ufunc to its operands.
PUMICE_API Buffer call(Ufunc ufunc, const ArrayLike& x, const UfuncOptions& options = {});
PUMICE_API Buffer call(Ufunc ufunc, const ArrayLike& a, const ArrayLike& b,
                       const UfuncOptions& options = {});
/// Implements `target += operand` and its like, and returns what `target` is to be afterwards:
/// itself, or a new Buffer if it `is_scalar`.
PUMICE_API Buffer call_in_place(Ufunc ufunc, const Buffer& target, const ArrayLike& operand);
/// Applies a ufunc to every pair of an element of `a` and one of `b`.
PUMICE_API Buffer call_outer(Ufunc ufunc, const Buffer& a, const Buffer& b,
                             const UfuncOptions& options = {});

#define PUMICE_UNARY(name, ufunc)                                              \
    inline Buffer name(const ArrayLike& x, const UfuncOptions& options = {}) { \
        return call(Ufunc::ufunc, x, options);                                 \
    }
#define PUMICE_BINARY(name, ufunc)                                                                 \
    inline Buffer name(const ArrayLike& a, const ArrayLike& b, const UfuncOptions& options = {}) { \
        return call(Ufunc::ufunc, a, b, options);                                                  \
    }
#define PUMICE_UNARY_ROW(name, rule) PUMICE_UNARY(name, name)
#define PUMICE_BINARY_ROW(name, rule) PUMICE_BINARY(name, name)
PUMICE_UNARY_UFUNCS(PUMICE_UNARY_ROW)
PUMICE_BINARY_UFUNCS(PUMICE_BINARY_ROW)
PUMICE_UFUNC_ALIASES(PUMICE_UNARY, PUMICE_BINARY)
#undef PUMICE_UNARY
#undef PUMICE_BINARY
#undef PUMICE_UNARY_ROW
#undef PUMICE_BINARY_ROW

/// Chooses from `a` where the condition is true or not zero, and from `b` elsewhere.
PUMICE_API Buffer where(const ArrayLike& condition, const ArrayLike& a, const ArrayLike& b);
/// Limits values to a range, either end of which may be left open.
PUMICE_API Buffer clip(const ArrayLike& x, const std::optional<ArrayLike>& min,
                       const std::optional<ArrayLike>& max);
/// Rounds to a number of decimal places, with halves going to the even neighbour.
PUMICE_API Buffer round(const ArrayLike& x, std::int64_t decimals = 0);
/// Returns the results of `floor_divide` and `remainder`.
PUMICE_API std::pair<Buffer, Buffer> divmod(const ArrayLike& a, const ArrayLike& b);

/// Returns a view of the real parts of complex numbers, and any other array as it is.
PUMICE_API Buffer real(const ArrayLike& x);
/// Returns a view of the imaginary parts of complex numbers, and zeros for any other array.
PUMICE_API Buffer imag(const ArrayLike& x);
/// Returns the arguments of complex numbers, in radians.
PUMICE_API Buffer angle(const ArrayLike& x);

struct Tolerance {
    double rtol = 1e-5;
    double atol = 1e-8;
    bool equal_nan = false;
};
/// Returns where `abs(a - b) <= atol + rtol * abs(b)`, or the two are the same infinity.
PUMICE_API Buffer isclose(const ArrayLike& a, const ArrayLike& b, const Tolerance& tolerance = {});
/// Replaces NaNs and infinities. By default an infinity becomes the largest number of its sign.
PUMICE_API Buffer nan_to_num(const ArrayLike& x, double nan = 0, std::optional<double> posinf = {},
                             std::optional<double> neginf = {});
/// Returns `sin(pi x) / (pi x)`, which is 1 at 0.
PUMICE_API Buffer sinc(const ArrayLike& x);

}  // namespace pumice::numpy
