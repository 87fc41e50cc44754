#pragma once

#include <cstddef>
#include <cstdint>

#include "pumice/array.hpp"

namespace pumice {

/// A HostExtent is the range of host memory from an array's lowest element to the end of its
/// highest.
struct HostExtent {
    explicit HostExtent(const Array& array)
        : begin(array.data), end(array.data + array.element->size) {
        for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
            const auto last = static_cast<std::int64_t>(array.shape[axis] - 1);
            (array.strides[axis] < 0 ? begin : end) += last * array.strides[axis];
        }
    }

    const std::byte *begin, *end;
};

/// Returns whether the elements of two arrays have a byte in common. Views that interleave, such as
/// two columns of a table, do not. If the strides are so irregular that the answer would take long
/// to find, returns true.
bool may_share_memory(const Array& a, const Array& b);

/// Returns whether two arrays lie in mappings of one file. They may then share bytes although their
/// addresses differ.
bool map_the_same_file(const Array& a, const Array& b);

}  // namespace pumice
