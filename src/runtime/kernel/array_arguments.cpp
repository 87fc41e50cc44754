#include "runtime/kernel/array_arguments.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace pumice::runtime {

std::string array_declarations(const DeviceInfo& device) {
    return text::cat("#define BY_ADDRESS ", device.has("bufferDeviceAddress") ? "1" : "0",
                     "\n#define HAS_WIDE_INDICES ", device.has("shaderInt64") ? "1" : "0", "\n",
                     embedded("runtime/arrays.glsl"));
}

ArrayArguments::ArrayArguments(const DeviceInfo& device)
    : device_(&device), by_address_(device.has("bufferDeviceAddress")) {
    arguments_.push_constants.reserve(128);
    arguments_.uses.reserve(8);
}

void ArrayArguments::add_array(vulkan::Memory& memory, std::uint64_t offset, bool writes) {
    arguments_.uses.push_back({&memory, vulkan::StageGroup::compute, writes});
    if (by_address_) return add(memory.untracked_address() + offset);
    add_descriptor(memory, 0, memory.size(), offset);
}

void ArrayArguments::add_descriptor(vulkan::Memory& memory, std::uint64_t start, std::uint64_t end,
                                    std::uint64_t offset) {
    const std::uint64_t size = round_up(end, 4) - start;
    if (size > device_->limits.max_storage_binding) {
        throw LimitError(text::cat("An array lies in a Buffer of ", text::byte_count(size),
                                   ", but ", device_->name, " binds at most ",
                                   text::byte_count(device_->limits.max_storage_binding),
                                   " (maxStorageBufferRange), and lacks bufferDeviceAddress.\n  "
                                   "Use smaller Buffers, or choose another device."));
    }
    arguments_.descriptors.push_back(memory.descriptor(start, size));
    add(offset - start);
}

void ArrayArguments::add_array(const Buffer& buffer, bool writes) {
    const BufferState& state = state_of(buffer);
    vulkan::Memory& memory = *state.memory;
    const auto offset = static_cast<std::uint64_t>(state.view.offset);
    if (by_address_ || memory.size() <= device_->limits.max_storage_binding || !state.is_packed())
        return add_array(memory, offset, writes);
    // A part of a buffer that is too large to bind may still fit.
    const std::uint64_t alignment = std::max(device_->limits.storage_alignment, 16U);
    arguments_.uses.push_back({&memory, vulkan::StageGroup::compute, writes});
    add_descriptor(memory, offset - (offset % alignment),
                   offset + (buffer.count() * state.element->size), offset);
}

void ArrayArguments::add_bytes(const void* data, std::size_t size) {
    std::vector<std::byte>& block = arguments_.push_constants;
    const std::size_t offset = (block.size() + size - 1) & ~(size - 1);
    block.resize(offset + size);
    std::memcpy(block.data() + offset, data, size);
}

void ArrayArguments::clear() {
    arguments_.descriptors.clear();
    arguments_.push_constants.clear();
    arguments_.uses.clear();
}

void ArrayArguments::dispatch(const Kernel& kernel, const Groups& groups) {
    Executable& executable = *kernel.state()->executable;
    std::vector<std::byte>& block = arguments_.push_constants;
    if (const std::uint64_t size = executable.signature->push_constant_size) {
        // The Executable may append hidden arguments, which the next dispatch must not find.
        const std::size_t descriptors = arguments_.descriptors.size(),
                          uses = arguments_.uses.size();
        block.resize(size);
        executable.dispatch(arguments_, groups);
        arguments_.descriptors.resize(descriptors);
        arguments_.uses.resize(uses);
        return;
    }
    const auto uniform =
        vulkan::Memory::make(arguments_.uses.front().resource->context(),
                             vulkan::MemoryKind::constants, round_up(block.size(), 16));
    std::ranges::copy(block, uniform->mapped());
    vulkan::Arguments own{arguments_.descriptors, {}, arguments_.uses, {}};
    own.descriptors.push_back(uniform->descriptor(0, uniform->size()));
    own.uses.push_back({uniform.get()});
    executable.dispatch(own, groups);
}

}  // namespace pumice::runtime
