#pragma once

// Helpers for shapes, which list the length of each of an array's axes.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice {

/// Returns the number of elements in a shape. Throws a LimitError if that does not fit in 64 bits.
inline std::uint64_t product(std::span<const std::uint64_t> shape) {
    if (std::ranges::find(shape, 0U) != shape.end()) return 0;
    std::uint64_t count = 1;
    for (const std::uint64_t length : shape) count = checked_multiply(count, length);
    return count;
}

/// Formats a shape as NumPy prints it: "(4, 3)", "(4,)".
inline std::string shape_text(std::span<const std::uint64_t> shape) {
    std::vector<std::string> lengths;
    for (const std::uint64_t length : shape) lengths.push_back(std::to_string(length));
    return text::cat("(", text::join(lengths), shape.size() == 1 ? ",)" : ")");
}

}  // namespace pumice
