#pragma once

// Strided views: where the elements of an n-dimensional array lie in a block of memory.

#include <cstdint>
#include <span>
#include <vector>

#include "pumice/array.hpp"

namespace pumice::layout {

/// A Strided places an array in memory, as NumPy does: element (i, j, ...) starts at byte
/// `offset + i * strides[0] + j * strides[1] + ...`. A stride may be negative or zero.
struct Strided {
    Shape shape;
    Strides strides;
    std::int64_t offset = 0;

    bool operator==(const Strided&) const = default;
};

/// Returns the row-major view, with no gaps, of elements of `item_size` bytes.
Strided packed_view(Shape shape, std::uint64_t item_size);
/// Returns whether the elements follow each other in row-major order, with no gaps.
bool is_packed(const Strided& view, std::uint64_t item_size);
/// Returns whether an axis of several elements has a stride of zero, as broadcasting gives.
bool repeats_elements(const Strided& view);

/// A ByteSpan is the bytes from `begin` up to, but not including, `end`.
struct ByteSpan {
    std::int64_t begin = 0, end = 0;
};
/// Returns the bytes from the view's lowest to its highest. The span of an empty view is empty.
ByteSpan span_of(const Strided& view, std::uint64_t item_size);

/// Returns whether two views of one memory may have a byte in common. The answer is exact for
/// slices, columns and the like. For strides so irregular that it would take long, it is true.
bool may_overlap(const Strided& a, std::uint64_t a_item_size, const Strided& b,
                 std::uint64_t b_item_size);

}  // namespace pumice::layout
