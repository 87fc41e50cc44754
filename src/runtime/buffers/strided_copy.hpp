#pragma once

// Copies between strided views on the device. Nothing is converted, so the elements may be of any
// type. Only the target's own bytes change, nothing waits, and a graph can record all of it.

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/types/strided.hpp"
#include "pumice/buffer.hpp"
#include "pumice/kernel.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Is like vulkan::copy, but takes a shader where that is faster, and so may compile one.
void copy_bytes(const vulkan::Region& source, const vulkan::Region& target);

/// Copies the elements of `source` to `target`, as if all were read before any is written. The two
/// have one device, one shape and one size of element. Throws a ValueError if `target` is
/// broadcast.
void copy_elements(const Buffer& source, const Buffer& target);

/// Returns a new Buffer with the elements of `source` in row-major order, with no gaps.
Buffer packed_copy(const Buffer& source);

/// A StridedCopy is the plan for copying items of `item_size` bytes from one view to another of the
/// same shape. Making it may compile a shader. It must not outlive its device.
class StridedCopy {
public:
    StridedCopy(const layout::Strided& from, const layout::Strided& to, std::uint64_t item_size,
                const Device& device);

    /// Records the copy. The two views must have no byte in common.
    void record(vulkan::Memory& source, vulkan::Memory& target) const;

private:
    /// An Axis is one loop of the copy, with its strides in bytes. `to` is positive.
    struct Axis {
        std::int64_t length, from, to;
    };
    /// A Box is the words that its axes, innermost first, reach from two offsets.
    struct Box {
        std::int64_t from = 0, to = 0;
        std::vector<Axis> axes{};
    };

    void record_in_pieces(Box box, vulkan::Memory& source, vulkan::Memory& target) const;
    void dispatch(const Box& box, vulkan::Memory& source, vulkan::Memory& target) const;

    Box box_;
    std::uint64_t bytes_;
    /// The bytes that an invocation moves at a time, and the size of the items in the shader's
    /// arrays, which is larger if the device cannot store so few.
    std::int64_t word_size_ = 1, array_item_size_ = 1;
    /// This is empty if both views are one run of bytes that is left to a copy command.
    std::optional<Kernel> kernel_;
};

}  // namespace pumice::runtime
