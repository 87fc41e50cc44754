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
    BufferState(vulkan::MemoryPtr memory, std::uint64_t offset, TypePtr type, Buffer::Origin origin,
                bool scattered = false);

    const std::shared_ptr<vulkan::Context>& context() const override { return memory->context(); }
    std::string_view noun() const override { return "a Buffer"; }

    vulkan::Region region() const { return {memory.get(), offset, size}; }

    const vulkan::MemoryPtr memory;
    const std::uint64_t offset, size;
    const TypePtr type;
    const layout::HostForm form;
    const Buffer::Origin origin;
    /// The bytes between its elements are not padding, but belong to others: it is a slice with a
    /// step, or a row of a column-major matrix.
    const bool scattered;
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

/// The device address for a pointer member. `keep` is given the memory that it points into.
layout::AddressOf addresses(const Device& device,
                            std::function<void(const vulkan::MemoryPtr&)> keep);

}  // namespace pumice::runtime
