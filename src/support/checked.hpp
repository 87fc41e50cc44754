#pragma once

// Arithmetic on sizes that users supply. An overflow throws a LimitError.

#include <cstdint>

#include "pumice/error.hpp"

namespace pumice {

[[noreturn]] inline void throw_size_overflow() {
    throw LimitError("A size does not fit in 64 bits. Use a smaller shape or count.");
}

inline std::uint64_t checked_add(std::uint64_t a, std::uint64_t b) {
    if (a + b < a) throw_size_overflow();
    return a + b;
}

inline std::uint64_t checked_multiply(std::uint64_t a, std::uint64_t b) {
    // GCC and Clang turn this into a test of the multiplication's overflow flag.
    if (a != 0 && a * b / a != b) throw_size_overflow();
    return a * b;
}

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) {
    return (value / divisor) + (value % divisor != 0 ? 1 : 0);
}

inline std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
    return checked_multiply(divide_up(value, multiple), multiple);
}

}  // namespace pumice
