// The element-wise functions that are not ufuncs. Most are composed of those.

#include "pumice/numpy/elementwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numbers>

#include "numpy/arguments.hpp"
#include "numpy/promotion.hpp"
#include "pumice/numpy/creation.hpp"
#include "support/scalars.hpp"

namespace pumice::numpy {
namespace {

Buffer on_device(std::string_view function, const ArrayLike& x) {
    return to_buffer(function, x, type_of(function, x), common_device(function, {&x}));
}

Buffer from_parts(const Buffer& real, const Buffer& imaginary) {
    const Scalar part = real.dtype()->scalar;
    return array::map({"complex", part, promote_types(part, Scalar::c64)},
                      std::array<array::Term, 2>{real, imaginary}, real.shape(), real.device());
}

/// Returns whether a bound is an integer without a dtype that lies beyond every value of `x`, on
/// the side on which it then limits nothing.
bool limits_nothing(const ArrayLike& x, const std::optional<ArrayLike>& bound, int side) {
    if (!bound) return true;
    const auto* number = bound->get_if<Number>();
    const Scalar type = type_of("clip", x);
    return number != nullptr && !number->dtype && is_integer(type) &&
           is_integer(type_of("clip", *bound)) && side_of_range(*number, type) == side;
}

/// Rounds integers to a multiple of ten to the power of `places`, exactly.
Buffer round_integers(const Buffer& x, std::uint64_t places) {
    const Scalar type = x.dtype()->scalar;
    std::uint64_t unit = 1;
    for (std::uint64_t place = 0; place < places; ++place) {
        if (unit > iinfo(type).max / 10) return multiply(x, 0);
        unit *= 10;
    }
    const auto [quotient, rest] = divmod(x, unit);
    const Buffer upward = greater(add(rest, bitwise_and(quotient, 1)), unit / 2);
    return multiply(add(quotient, upward), unit);
}

/// Returns the common type, or float64 if that is not a floating-point one.
Scalar floating_type(std::string_view function, Operands operands) {
    const Scalar type = common_type(function, operands);
    return kind_of(type) >= Kind::real ? type : Scalar::f64;
}

}  // namespace

Buffer where(const ArrayLike& condition, const ArrayLike& a, const ArrayLike& b) {
    const Scalar type = common_type("where", {&a, &b});
    const Shape shape = common_shape("where", {&condition, &a, &b});
    const Device device = common_device("where", {&condition, &a, &b});
    const std::array terms{to_term("where", condition, Scalar::boolean, device),
                           to_term("where", a, type, device), to_term("where", b, type, device)};
    return array::map({"where", type, type}, terms, shape, device);
}

Buffer clip(const ArrayLike& x, const std::optional<ArrayLike>& min,
            const std::optional<ArrayLike>& max) {
    const bool has_min = !limits_nothing(x, min, -1), has_max = !limits_nothing(x, max, 1);
    if (!min || !has_min) return max && has_max ? minimum(x, *max) : copy(x);
    if (!max || !has_max) return maximum(x, *min);
    const Scalar type = common_type("clip", {&x, &*min, &*max});
    const Shape shape = common_shape("clip", {&x, &*min, &*max});
    const Device device = common_device("clip", {&x, &*min, &*max});
    const std::array terms{to_term("clip", x, type, device), to_term("clip", *min, type, device),
                           to_term("clip", *max, type, device)};
    return array::map({"clip", type, type}, terms, shape, device);
}

Buffer round(const ArrayLike& x, std::int64_t decimals) {
    const Scalar type = type_of("round", x);
    // Ten to this power is infinite, so more places change nothing.
    constexpr std::int64_t most_places = 309;
    const std::int64_t places = std::abs(std::clamp(decimals, -most_places, most_places));
    if (is_integer(type)) {
        if (decimals >= 0) return copy(x);
        return round_integers(on_device("round", x), static_cast<std::uint64_t>(places));
    }
    if (decimals == 0) return rint(x);
    if (is_complex(type)) return from_parts(round(real(x), decimals), round(imag(x), decimals));
    const double unit = std::pow(10.0, static_cast<double>(places));
    return decimals > 0 ? divide(rint(multiply(x, unit)), unit)
                        : multiply(rint(divide(x, unit)), unit);
}

std::pair<Buffer, Buffer> divmod(const ArrayLike& a, const ArrayLike& b) {
    return {floor_divide(a, b), remainder(a, b)};
}

Buffer real(const ArrayLike& x) {
    const Buffer values = on_device("real", x);
    return is_complex(values.dtype()->scalar) ? array::real_parts(values) : values;
}

Buffer imag(const ArrayLike& x) {
    const Buffer values = on_device("imag", x);
    const Scalar type = values.dtype()->scalar;
    if (is_complex(type)) return array::imaginary_parts(values);
    return array::convert(array::Constant::of(type, std::int64_t{0}), type, values.shape(),
                          values.device(), values.is_scalar());
}

Buffer angle(const ArrayLike& x) {
    const Buffer values = on_device("angle", x);
    if (is_complex(values.dtype()->scalar)) return atan2(imag(values), real(values));
    return atan2(0, values);
}

Buffer isclose(const ArrayLike& a, const ArrayLike& b, const Tolerance& tolerance) {
    const Scalar type = floating_type("isclose", {&a, &b});
    const Device device = common_device("isclose", {&a, &b});
    const Buffer x = to_buffer("isclose", a, type, device);
    const Buffer y = to_buffer("isclose", b, type, device);
    const Buffer allowed = add(multiply(abs(y), tolerance.rtol), tolerance.atol);
    const Buffer near = logical_and(less_equal(abs(subtract(x, y)), allowed), isfinite(y));
    const Buffer close = logical_or(near, equal(x, y));
    return tolerance.equal_nan ? logical_or(close, logical_and(isnan(x), isnan(y))) : close;
}

Buffer nan_to_num(const ArrayLike& x, double nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
    const Buffer values = on_device("nan_to_num", x);
    const Scalar type = values.dtype()->scalar;
    if (is_complex(type)) {
        return from_parts(nan_to_num(real(values), nan, posinf, neginf),
                          nan_to_num(imag(values), nan, posinf, neginf));
    }
    if (!is_float(type)) return copy(values);
    const FloatInfo limits = finfo(type);
    const Buffer finite =
        where(equal(values, HUGE_VAL), posinf.value_or(limits.max),
              where(equal(values, -HUGE_VAL), neginf.value_or(limits.min), values));
    return where(isnan(values), nan, finite);
}

Buffer sinc(const ArrayLike& x) {
    const Buffer angles = multiply(x, std::numbers::pi, {.dtype = floating_type("sinc", {&x})});
    return where(equal(angles, 0), 1, divide(sin(angles), angles));
}

}  // namespace pumice::numpy
