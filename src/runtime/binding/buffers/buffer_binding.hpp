#pragma once

// Binds any view of a Buffer to a block or a texel buffer.
//
// A view is bound in place if it has the layout that the shader declares, at an offset that the
// device allows. Any other is *gathered*: before each dispatch the device copies it to new memory
// of that layout, and afterwards scatters it back if the shader writes it. That needs no wait, and
// a graph can record it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "layout/pixels/formats.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/binding/buffers/placement.hpp"
#include "runtime/binding/host_block.hpp"
#include "runtime/binding/signature.hpp"

namespace pumice::runtime {

/// A BufferBinding is the Binding of a Buffer.
class BufferBinding final : public Binding {
public:
    /// A Plan says how the shader gets to see the Buffer.
    struct Plan {
        /// The bytes that the descriptor covers.
        std::uint64_t range = 0;
        /// Where those start in the Buffer's memory, if it can be bound in place.
        std::optional<std::uint64_t> offset{};
        /// Where its values lie among them. If this is empty, they are the Buffer's own bytes.
        std::optional<ViewPlacement> placement{};
        /// The format, if the parameter is a texel buffer.
        const layout::Format* texels = nullptr;
        ParameterKind kind = ParameterKind::storage_buffer;
    };

    /// `value` is what the caller gave, and `buffer` the Buffer that it is or holds.
    BufferBinding(Value value, Buffer buffer, Plan plan);

    const BufferBinding* as_buffer() const override { return this; }
    /// Returns the descriptor of the Buffer in place.
    Argument argument() const override;
    /// Records a copy of the Buffer to new memory, and returns the descriptor of that.
    Argument gather() const;
    /// Records the copy back from what `gather` returned.
    void scatter(const Argument& gathered) const;

    const BufferState& state() const { return description_of(buffer_); }
    /// Returns where the descriptor starts in the Buffer's memory, unless it must be gathered.
    const std::optional<std::uint64_t>& offset() const { return plan_.offset; }
    /// Returns whether the shader may reach a byte through both bindings of one memory.
    bool overlaps(const BufferBinding& other) const;

private:
    ViewPlacement placement() const;
    Argument argument_at(const vulkan::MemoryPtr& memory, std::uint64_t offset) const;

    Buffer buffer_;
    Plan plan_;
};

/// Binds a Buffer, which `value` is or holds, to a texel buffer of this format.
BindingPtr bind_texels(const Parameter& parameter, const Value& value, const Buffer& buffer,
                       const layout::Format& format);

/// Sets BoundParameter::is_gathered for the next dispatch, and returns whether any is set.
///
/// The shader must read the values from before the dispatch through one view, even as it writes an
/// overlapping one, so one of two such views is gathered even if it need not be. Views that start
/// at the same byte are taken for work in place. Throws a BindingError if a scatter could undo
/// other writes. `scratch` only saves allocations.
bool choose_gathered_views(const Signature& signature, std::span<BoundParameter> parameters,
                           std::vector<std::size_t>& scratch);

}  // namespace pumice::runtime
