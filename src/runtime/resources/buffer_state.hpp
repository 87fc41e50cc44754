#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "pumice/buffer.hpp"
#include "runtime/binding/binding.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// A typed part of some Memory. It never changes.
class BufferState final : public ResourceState {
public:
    BufferState(vulkan::MemoryPtr memory, Layout place, Buffer::Origin origin)
        : memory(std::move(memory)),
          place(std::move(place)),
          form(layout::host_form(this->place.type())),
          origin(origin) {}

    const std::shared_ptr<vulkan::Context>& context() const override { return memory->context(); }
    std::string_view noun() const override { return "a Buffer"; }

    vulkan::Region region() const { return {memory.get(), place.offset(), place.size()}; }
    /// A BindingError if other data lies between its elements, as in a slice with a step.
    void require_contiguous(std::string_view action) const;

    const vulkan::MemoryPtr memory;
    const Layout place;
    const layout::HostForm form;
    const Buffer::Origin origin;
};

inline const BufferState& state_of(const Buffer& buffer) {
    return static_cast<const BufferState&>(*buffer.state());
}

/// What messages call a Buffer that has no block's name.
constexpr const char* unnamed_buffer = "buffer";

inline Buffer buffer_in(vulkan::MemoryPtr memory, Layout place, Buffer::Origin origin) {
    const auto state = std::make_shared<BufferState>(std::move(memory), std::move(place), origin);
    return Buffer::from(Resource(state)).value();
}

/// Device memory that is offered to a block.
struct Offer {
    TypePtr type;
    /// It has no type of its own, and suits any block that it is large enough for.
    bool untyped = false;
    /// Nothing else lies in the rest of its last word.
    bool ends_memory = false;
};
/// How many of its bytes the shader is to see. A BindingError or LimitError if it does not suit.
std::uint64_t visible_size(const Parameter& parameter, std::string_view name, const Offer& offer,
                           const DeviceInfo& device);

/// What is bound to this block must start at a multiple of it.
std::uint64_t binding_alignment(const Parameter& parameter, const DeviceInfo& device);

/// Binds a Buffer to a uniform or storage block.
BindingPtr bind_buffer(const Parameter& parameter, std::string_view name, const Buffer& buffer,
                       const Device& device);

/// A LimitError if the device cannot bind this many bytes to that parameter.
void check_binding_size(const Parameter& parameter, std::string_view name, std::uint64_t size,
                        const DeviceInfo& device);

using KeepPointee = std::function<void(std::string_view path, const vulkan::MemoryPtr& pointee)>;
/// Gives the addresses for pointer members, and `keep` the memory that each leads to.
layout::AddressOf addresses(const Device& device, KeepPointee keep);

}  // namespace pumice::runtime
