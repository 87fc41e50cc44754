// Which element types a device can compute with, and constants of those types.

#include <cstring>
#include <type_traits>

#include "array/array.hpp"
#include "array/library.hpp"
#include "layout/packing/small_floats.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

/// Returns the feature that kernels need for a type, or null if they need none.
const char* feature_for(Scalar type) {
    if (real_type_of(type) == Scalar::f64) return "shaderFloat64";
    if (type == Scalar::boolean || size_of(real_type_of(type)) == 4) return nullptr;
    if (size_of(type) == 8) return "shaderInt64";
    return size_of(type) == 2 ? "storageBuffer16BitAccess" : "storageBuffer8BitAccess";
}

bool is_8_bit_float(Scalar type) { return is_float(type) && size_of(type) == 1; }

template <class T>
Constant holding(Scalar type, T value) {
    Constant constant{type};
    std::memcpy(constant.bytes.data(), &value, sizeof value);
    return constant;
}

template <class Number>
Constant real_constant(Scalar type, Number number) {
    using enum Scalar;
    const auto real = static_cast<double>(number);
    switch (type) {
        case boolean:
            return holding<std::uint32_t>(type, number != 0 ? 1 : 0);
        case f16:
            return holding(type, layout::Half::decode(layout::Half::encode(real)));
        case bf16:
            return holding(type, layout::BFloat16::decode(layout::BFloat16::encode(real)));
        case f32:
        case c64:
            return holding(type, static_cast<float>(number));
        case f64:
        case c128:
            return holding(type, real);
        default:
            break;
    }
    std::uint64_t bits = 0;
    if constexpr (std::is_integral_v<Number>) {
        bits = static_cast<std::uint64_t>(number);
    } else if (real >= 0x1p63 && real < 0x1p64) {
        bits = static_cast<std::uint64_t>(real);
    } else if (real >= -0x1p63 && real < 0x1p63) {
        bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(real));
    }
    if (size_of(type) == 8) return holding(type, bits);
    const unsigned unused = 64 - (8 * size_of(type));
    bits <<= unused;
    return is_signed_integer(type)
               ? holding(type, static_cast<std::int32_t>(static_cast<std::int64_t>(bits) >> unused))
               : holding(type, static_cast<std::uint32_t>(bits >> unused));
}

}  // namespace

Constant Constant::of(Scalar type, std::int64_t number) { return real_constant(type, number); }
Constant Constant::of(Scalar type, std::uint64_t number) { return real_constant(type, number); }

Constant Constant::of(Scalar type, std::complex<double> number) {
    if (type == Scalar::c128) return holding(type, number);
    if (type == Scalar::c64) return holding(type, std::complex<float>(number));
    return real_constant(type, type == Scalar::boolean && number.imag() != 0 ? 1.0 : number.real());
}

bool supports(Scalar type, const DeviceInfo& device) {
    const char* feature = feature_for(type);
    return !is_8_bit_float(type) && (feature == nullptr || device.has(feature));
}

void require_support(Scalar type, const DeviceInfo& device) {
    if (supports(type, device)) return;
    if (is_8_bit_float(type)) {
        throw TypeError(text::cat("Array functions do not take ", name_of(type),
                                  ". Convert it on the host, or in a shader."));
    }
    throw FeatureError(text::cat("Arrays of ", name_of(type), " need the feature ",
                                 feature_for(type), ", which ", device.name,
                                 " lacks.\n  Ask for a 32-bit dtype, or choose another device."));
}

}  // namespace pumice::array
