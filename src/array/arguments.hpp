#pragma once

// Lists the members of a generated kernel's block of arguments. Declaring the block and filling it
// both go through this one list, so that they cannot disagree.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "array/grid.hpp"

namespace pumice::array {

/// An ArgumentName is a word with up to two numbers, such as "stride2_0".
struct ArgumentName {
    std::string_view word;
    std::ptrdiff_t first = -1, second = -1;
};

/// Returns whether a step's array is accessed by atomic operations on whole words.
inline bool is_atomic(const Step& step) {
    return step.op == Step::Op::scatter && static_cast<Combine>(step.mode) != Combine::replace;
}

/// Returns the multiplier with which reduction.glsl divides an index by a length.
inline std::uint64_t reciprocal_of(std::uint64_t length, bool wide) {
    std::uint64_t rest = std::bit_ceil(length) - length, quotient = 0;
    if (!wide) return ((rest << 32U) / length) + 1;
    // This is the long division of `rest` * 2^64.
    for (int bit = 0; bit < 64; ++bit) {
        rest *= 2;
        quotient = (2 * quotient) + (rest / length);
        rest %= length;
    }
    return quotient + 1;
}

/// Calls these functions of `sink` for each argument, in order:
///  - `number(name, type, bytes)` for a value of the computed type `type`;
///  - `array(step, offset)` for the array of a step, which starts at that byte of its memory;
///  - `meeting_place()` for the two arrays through which the parts of rows are combined;
///  - `faults()` for the array that records an index out of range.
template <class Sink>
void list_arguments(const Plan& plan, const Grid& grid, Sink& sink) {
    // Narrow indices wrap around, so the low word of a negative stride serves as well.
    const auto index = [&](const ArgumentName& name, std::uint64_t value) {
        const auto low = static_cast<std::uint32_t>(value);
        sink.number(name, grid.wide ? Scalar::u64 : Scalar::u32,
                    grid.wide ? static_cast<const void*>(&value) : &low);
    };
    const auto word = [&](const ArgumentName& name, std::uint32_t value) {
        sink.number(name, Scalar::u32, &value);
    };
    const auto id = [](std::size_t number) { return static_cast<std::ptrdiff_t>(number); };

    index({"first_workgroup"}, 0);
    index({"row_length"}, grid.row_length);
    if (grid.reduces) {
        index({"rows"}, grid.rows);
        word({"lane_bits"}, grid.lane_bits);
        word({"lane_shift"}, grid.lane_shift);
        if (grid.chunk != 0) index({"chunk"}, grid.chunk);
    }
    if (grid.parts > 1) {
        word({"row_groups"}, static_cast<std::uint32_t>(grid.row_groups));
        word({"parts"}, static_cast<std::uint32_t>(grid.parts));
        index({"part_length"}, grid.part_length);
        sink.meeting_place();
    }
    for (std::size_t axis = 1; axis < grid.rank; ++axis) {
        if (axis == grid.outer_rank) continue;
        index({"length", id(axis)}, grid.steps_along(axis));
        index({"reciprocal", id(axis)}, reciprocal_of(grid.steps_along(axis), grid.wide));
    }
    if (grid.tiled) {
        index({"height"}, grid.lengths[grid.rank - 2]);
        index({"width"}, grid.lengths[grid.rank - 1]);
    }
    for (std::size_t i = 0; i < grid.indexers.size(); ++i) {
        const Indexer& indexer = grid.indexers[i];
        if (indexer.start != 0) index({"start", id(i)}, indexer.start);
        for (std::size_t axis = 0; axis < grid.rank; ++axis) {
            const auto stride = static_cast<std::uint64_t>(indexer.strides[axis]);
            if (stride > 1) index({"stride", id(i), id(axis)}, stride);
        }
    }
    for (std::size_t i = 0; i < plan.indexed.size(); ++i) {
        const auto [length, stride] = plan.indexed[i];
        const auto step = static_cast<std::uint64_t>(stride);
        index({"bound", id(i)}, length);
        index({"step", id(i)}, step);
        index({"origin", id(i)}, stride < 0 ? (1 - length) * step : 0);
    }
    for (const Step& step : plan.steps) {
        using enum Step::Op;
        if (step.op == constant) {
            const Scalar type = step.type == Scalar::boolean ? Scalar::u32 : computed_as(step.type);
            sink.number({"constant", step.slot}, type, plan.constants[step.slot].bytes.data());
        } else if (step.op == coordinate) {
            sink.number({"base", step.slot}, step.type,
                        Constant::of(step.type, grid.placements[step.slot].base).bytes.data());
        } else if (step.has_reference()) {
            const auto base = static_cast<std::uint64_t>(grid.placements[step.slot].base);
            const bool in_words = is_atomic(step) && plan.references[step.slot].size < 4;
            sink.array(step, in_words ? base / 4 * 4 : base);
            if (in_words) word({"skew", step.slot}, base % 4);
        }
    }
    if (!plan.indexed.empty()) sink.faults();
}

}  // namespace pumice::array
