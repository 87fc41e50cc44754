#pragma once

// Makes sure that an epilogue never reads beyond an array without an error. Each subscript is
// either shown to be in range, and then costs nothing; or shown to be out of range, and refused; or
// wrapped in a check that runs on the device.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ops/matmul/subscripts.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// An EpilogueArrays holds the arrays of an epilogue, each with the name that its expression uses.
using EpilogueArrays = std::vector<std::pair<std::string, Buffer>>;

/// These return the names in the shader of the array with this index, and of its first length.
std::string array_name(std::size_t index);
std::string length_name(std::size_t index);

/// A ResultShape is the shape of a product as an epilogue sees it.
struct ResultShape {
    ProductLengths lengths{};
    /// If just one operand is a vector, this is the axis that the result lacks: 0 for the rows, and
    /// 1 for the columns.
    std::optional<std::size_t> missing_axis;
};

/// Returns the expression with its checks, in terms of `array_name`, `length_name` and
/// shaders/checked_index.glsl, or nothing if it needs none. Throws a BindingError if an index is
/// certain to be out of range, or if the expression mistakes the missing axis for the result's own.
std::optional<std::string> with_index_checks(const std::string& expression,
                                             const EpilogueArrays& arrays, const ResultShape& shape,
                                             const Device& device);

}  // namespace pumice::ops
