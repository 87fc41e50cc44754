#pragma once

#include <concepts>
#include <cstdint>

namespace pumice {

/// Reverses the bytes of an integer, as C++23's std::byteswap does. GCC and Clang turn these shifts
/// into one instruction.
template <std::unsigned_integral T>
constexpr T byteswap(T value) {
    if constexpr (sizeof(T) == 1) {
        return value;
    } else if constexpr (sizeof(T) == 2) {
        return static_cast<T>((value << 8U) | (value >> 8U));
    } else if constexpr (sizeof(T) == 4) {
        return (value << 24U) | ((value & 0xFF00U) << 8U) | ((value >> 8U) & 0xFF00U) |
               (value >> 24U);
    } else {
        return (T{byteswap(static_cast<std::uint32_t>(value))} << 32U) |
               byteswap(static_cast<std::uint32_t>(value >> 32U));
    }
}

}  // namespace pumice
