#include "pumice/numpy/dtypes.hpp"

#include <cmath>
#include <utility>

#include "numpy/promotion.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

Scalar promote_integers(Scalar a, Scalar b) {
    if (is_signed_integer(a) == is_signed_integer(b)) return size_of(a) > size_of(b) ? a : b;
    if (is_signed_integer(b)) std::swap(a, b);
    if (size_of(a) > size_of(b)) return a;
    if (size_of(b) == 8) return Scalar::f64;
    if (size_of(b) == 4) return Scalar::i64;
    return size_of(b) == 2 ? Scalar::i32 : Scalar::i16;
}

/// Describes a binary format by the bits of its fraction and its largest exponent.
FloatInfo float_format(Scalar dtype, int fraction_bits, int max_exponent) {
    const double eps = std::ldexp(1.0, -fraction_bits), max = std::ldexp(2 - eps, max_exponent);
    return {dtype, 8 * size_of(dtype), eps, max, -max, std::ldexp(1.0, 1 - max_exponent)};
}

}  // namespace

Scalar promote_types(Scalar a, Scalar b) {
    if (a == b) return a;
    if (kind_of(a) > kind_of(b)) std::swap(a, b);
    if (a == Scalar::boolean) return b;
    if (is_integer(b)) return promote_integers(a, b);
    if (is_complex(b)) {
        const Scalar part = promote_types(real_type_of(a), real_type_of(b));
        return part == Scalar::f64 ? Scalar::c128 : Scalar::c64;
    }
    if (is_integer(a)) return size_of(a) < size_of(b) ? b : promote_types(inexact_type_of(a), b);
    // Neither of float16 and bfloat16 holds the other.
    if (size_of(a) == size_of(b)) return Scalar::f32;
    return size_of(a) > size_of(b) ? a : b;
}

Scalar result_type(std::span<const ArrayLike> operands) {
    Promotion promotion("result_type");
    for (const ArrayLike& operand : operands) promotion.add(operand);
    return promotion.type();
}

Scalar result_type(const ArrayLike& a, const ArrayLike& b) {
    return common_type("result_type", {&a, &b});
}

bool can_cast(Scalar from, Scalar to, Casting casting) {
    if (from == to || casting == Casting::unsafe) return true;
    if (casting == Casting::no) return false;
    if (casting == Casting::safe) return promote_types(from, to) == to;
    if (is_signed_integer(from) && is_integer(to)) return is_signed_integer(to);
    return kind_of(from) <= kind_of(to);
}

bool is_supported(Scalar dtype, const Device& device) {
    return array::supports(dtype, device.info());
}

Buffer astype(const ArrayLike& x, Scalar dtype, bool copy) {
    const auto* buffer = x.get_if<Buffer>();
    if (buffer != nullptr && copy && type_of("astype", x) == dtype) return numpy::copy(x);
    return to_buffer("astype", x, dtype, common_device("astype", {&x}));
}

FloatInfo finfo(Scalar dtype) {
    const Scalar real = real_type_of(dtype);
    if (real == Scalar::f16) return float_format(real, 10, 15);
    if (real == Scalar::bf16) return float_format(real, 7, 127);
    if (real == Scalar::f32) return float_format(real, 23, 127);
    if (real == Scalar::f64) return float_format(real, 52, 1023);
    throw ValueError(text::cat("finfo takes a floating-point type of 16 bits or more, not ",
                               name_of(dtype), "."));
}

IntegerInfo iinfo(Scalar dtype) {
    if (!is_integer(dtype))
        throw ValueError(text::cat("iinfo takes an integer type, not ", name_of(dtype), "."));
    const std::uint32_t bits = 8 * size_of(dtype);
    const std::uint64_t all = ~std::uint64_t{0} >> (64 - bits);
    if (!is_signed_integer(dtype)) return {dtype, bits, all, 0};
    return {dtype, bits, all / 2, -static_cast<std::int64_t>(all / 2) - 1};
}

}  // namespace pumice::numpy
