#include "ops/matmul/product.hpp"

#include <algorithm>

namespace pumice::ops {

std::uint64_t Batch::matrices(const Axes& steps) const {
    std::uint64_t total = 1;
    for (std::size_t axis = 0; axis < max_axes; ++axis) total *= steps[axis] != 0 ? shape[axis] : 1;
    // A sample for timing has only the first products of the batch.
    return std::min(total, count);
}

std::optional<Batch> batch_of(const Shape& a, const Shape& b) {
    Batch batch;
    std::size_t axes = 0;
    std::uint64_t a_count = 1, b_count = 1;
    for (std::size_t axis = a.size() - 2; axis-- > 0;) {
        const std::uint64_t length = std::max(a[axis], b[axis]);
        if (length == 1) continue;
        const bool in_a = a[axis] > 1, in_b = b[axis] > 1;
        if (axes == 0 || in_a != (batch.a_steps[axes - 1] != 0) ||
            in_b != (batch.b_steps[axes - 1] != 0)) {
            if (axes == Batch::max_axes) return {};
            batch.a_steps[axes] = in_a ? a_count : 0;
            batch.b_steps[axes] = in_b ? b_count : 0;
            ++axes;
        }
        batch.shape[axes - 1] *= length;
        batch.count *= length;
        a_count *= a[axis];
        b_count *= b[axis];
    }
    return batch;
}

bool Product::a_is_aligned() const {
    return (transpose_a ? rows : depth) * size_of(input()) % 16 == 0;
}

bool Product::b_is_aligned() const {
    return (transpose_b ? depth : columns) * size_of(input()) % 16 == 0;
}

double Product::work() const {
    return static_cast<double>(batch.count * rows * columns) * static_cast<double>(depth);
}

std::uint64_t Product::operand_bytes() const {
    return ((batch.matrices(batch.a_steps) * rows) + (batch.matrices(batch.b_steps) * columns)) *
           depth * size_of(input());
}

std::uint64_t operand_alignment(const DeviceInfo& device) {
    return std::max(device.limits.storage_alignment, 16U);
}

}  // namespace pumice::ops
