#pragma once

// Writes the entry point that calls a function once for each element.
//
// The wrapper declares storage buffers of scalars or vectors, named by `array_name`, and one
// uniform block of numbers. Invocation `i` turns its index into a coordinate on each axis, and
// those into an offset in each array. Indices are unsigned, so a negative stride is one that wraps
// around.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "function/callable.hpp"
#include "pumice/shader.hpp"

namespace pumice::function {

/// An Access says how a wrapper reaches the values of one leaf.
struct Access {
    enum class Mode : std::uint8_t {
        /// They are in the block of numbers.
        numbers,
        /// Those of element `i` follow those of element `i - 1`.
        dense,
        /// Each axis of the call has a stride.
        strided,
    };

    const Part* leaf = nullptr;
    Mode mode = Mode::numbers;
    /// Whether the leaf's own axes are in row-major order with no gaps, and so need no strides.
    bool is_packed = true;
    /// The scalars in one item of the array, which has vectors if this is 2 or 4. Offsets and
    /// strides count items.
    std::uint8_t width = 1;
    /// The array's index. The members of a struct share one, and so do an input and the output that
    /// replaces it.
    std::uint32_t array = 0;

    auto operator<=>(const Access&) const = default;
};

/// A WrapperPlan is all that a wrapper's kernel depends on.
struct WrapperPlan {
    const Callable* callable = nullptr;
    /// The number of arguments to pass. Any further parameters take their defaults.
    std::size_t arity = 0;
    /// The number of axes, or 0 if no Access is strided.
    std::size_t rank = 0;
    /// Whether to merge workgroups, where the function allows it. That is left to a SPIR-V pass.
    bool merges_workgroups = false;
    /// One for each operand.
    std::vector<Access> accesses{};

    auto operator<=>(const WrapperPlan&) const = default;
};

/// A Field is one member of the block of numbers.
struct Field {
    enum class Meaning : std::uint8_t { count, length, offset, stride, own_stride, number };

    Meaning meaning = Meaning::count;
    std::size_t operand = 0;
    /// The axis of a length or a stride, or the position of a number in its leaf.
    std::size_t index = 0;
    /// Where the member is in the block, in bytes.
    std::size_t offset = 0, size = 4;
};

struct Wrapper {
    std::string source;
    std::vector<Field> fields;
    std::size_t block_size = 0;
    std::size_t array_count = 0;
};

inline constexpr const char* block_name = "pumice_numbers";
std::string array_name(std::size_t index);

Wrapper write_wrapper(const WrapperPlan& plan, const Shader& shader);

}  // namespace pumice::function
