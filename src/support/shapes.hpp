#pragma once

// The lengths of an array's axes.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice {

/// The product of the lengths. A LimitError if it does not fit.
inline std::uint64_t product(std::span<const std::uint64_t> shape) {
    if (std::ranges::find(shape, 0U) != shape.end()) return 0;
    std::uint64_t count = 1;
    for (const std::uint64_t length : shape) count = checked_multiply(count, length);
    return count;
}

/// As NumPy prints it: "(4, 3)", "(4,)".
inline std::string shape_text(std::span<const std::uint64_t> shape) {
    std::vector<std::string> lengths;
    for (const std::uint64_t length : shape) lengths.push_back(std::to_string(length));
    return text::cat("(", text::join(lengths), shape.size() == 1 ? ",)" : ")");
}

}  // namespace pumice
