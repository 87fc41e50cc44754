#pragma once

#include <cstddef>
#include <cstdint>

#include "pumice/array.hpp"

namespace pumice::runtime {

/// The host memory from an array's lowest element to the end of its highest.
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

}  // namespace pumice::runtime
