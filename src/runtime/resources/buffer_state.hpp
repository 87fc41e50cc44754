#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "pumice/buffer.hpp"
#include "runtime/resources/resource_state.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// The object behind a Buffer handle: an immutable, typed view of a range of device memory. Slices,
/// members and other views of a Buffer each have their own BufferState, and share the Memory.
class BufferState final : public ResourceState {
public:
    BufferState(vulkan::MemoryPtr memory, Layout place, Buffer::Origin origin)
        : memory(std::move(memory)),
          place(std::move(place)),
          form(layout::host_array_type(this->place.type())),
          origin(origin) {}

    const std::shared_ptr<vulkan::Context>& context() const override { return memory->context(); }
    std::string_view noun() const override { return "a Buffer"; }

    vulkan::Region region() const { return {memory.get(), place.offset(), place.size()}; }
    /// Throws a BindingError, "Cannot `action` ...", if other data lies between the elements, as it
    /// does in a slice with a step.
    void require_contiguous(std::string_view action) const;
    /// Throws a BindingError, "`subject` would show the padding of ...".
    [[noreturn]] void throw_exposed_padding(std::string_view subject) const;

    const vulkan::MemoryPtr memory;
    /// The view's type, its offset in `memory`, and its path for messages.
    const Layout place;
    /// The shape and element type of the host array that reading the view gives.
    const layout::HostArrayType form;
    const Buffer::Origin origin;
};

inline const BufferState& state_of(const Buffer& buffer) {
    return static_cast<const BufferState&>(*buffer.state());
}

/// The name in messages of a Buffer that was not made for a shader's block.
constexpr const char* unnamed_buffer = "buffer";

/// Returns a Buffer that views existing memory.
inline Buffer buffer_view_of(vulkan::MemoryPtr memory, Layout place, Buffer::Origin origin) {
    const auto state = std::make_shared<BufferState>(std::move(memory), std::move(place), origin);
    return Buffer::from(Resource(state)).value();
}

}  // namespace pumice::runtime
