#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "layout/packing/axes.hpp"
#include "pumice/buffer.hpp"
#include "pumice/interface.hpp"
#include "runtime/binding/buffers/placement.hpp"

namespace pumice::runtime {

/// A BufferMember is a Buffer that supplies a member of a block whose other members come from the
/// host. The device copies it into the block before each dispatch, so a graph sees it change. A
/// Buffer of one number is converted as a number from the host would be.
class BufferMember {
public:
    /// Throws a BindingError if the Buffer does not fit `place`. Messages call the value `name`.
    BufferMember(Buffer buffer, const layout::Elements& place, std::string_view name);

    /// Returns the block's bytes from the first that it supplies to the last.
    const ByteRange& range() const { return range_; }
    /// Records the copy into a block.
    void copy_to(vulkan::Memory& block) const;

private:
    Buffer buffer_;
    ByteRange range_;
    /// This is empty for a number that is converted to `scalar_`.
    std::optional<ViewPlacement> placement_;
    Scalar scalar_ = Scalar::f32;
};

}  // namespace pumice::runtime
