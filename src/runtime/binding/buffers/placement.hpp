#pragma once

// Matches a strided view with a shader's type, by the rules for host arrays
// (layout/packing/axes.hpp) except that nothing is converted. The result says where the shader
// expects each value.

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/packing/axes.hpp"
#include "runtime/buffers/buffer_state.hpp"

namespace pumice::runtime {

/// A ViewPlacement pairs the values of a view with their places in a block.
struct ViewPlacement {
    /// A Part is one member of the view's elements, or the elements themselves.
    struct Part {
        layout::Strided in_view, in_block;
        std::uint64_t item_size = 0;
    };

    /// Returns where the block starts in the view's memory, if the view is laid out as the block.
    std::optional<std::uint64_t> offset_in_place() const;
    /// These two record the copies between the view's memory and a block in other memory.
    void gather(vulkan::Memory& view, vulkan::Memory& block) const;
    void scatter(vulkan::Memory& block, vulkan::Memory& view) const;

    std::vector<Part> parts{};
    /// The length of the block's run-time array, if it has one.
    std::optional<std::uint64_t> length{};
};

/// Returns the placement of a view at `place`, or nothing if its shape, members or scalars differ.
std::optional<ViewPlacement> place_view(const BufferState& state, const layout::Elements& place);

/// Returns whether the view's strides are an accident of slicing, as opposed to a layout that was
/// chosen for it and that a shader must agree with. One element says nothing about its stride.
bool is_strided(const BufferState& state);

}  // namespace pumice::runtime
