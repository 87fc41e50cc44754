#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "layout/matching.hpp"
#include "layout/packing.hpp"
#include "pumice/buffer.hpp"
#include "runtime/binding.hpp"
#include "vulkan/transfer.hpp"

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
