// Binds Buffers to uniform and storage blocks: the checks of layout, size and alignment, and the
// choice of the descriptor's range.

#include <algorithm>
#include <optional>
#include <string>

#include "pumice/error.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Returns the type to compare with the block's. One number, such as a sum, counts as an array of
/// one if the block is an array.
TypePtr type_to_compare(const Type& block, const TypePtr& held) {
    if (held->kind != Type::Kind::scalar) return held;
    const Type* declared = &block;
    while (declared->members.size() == 1) declared = declared->members.front().type.get();
    return declared->kind == Type::Kind::array ? array_type(held, 1, held->size) : held;
}

std::uint64_t range_for_block(const Parameter& parameter, std::string_view name,
                              const BlockMemory& memory) {
    const Layout block(parameter.type, std::string(name));
    const std::optional<Layout> runtime_array = layout::runtime_array(block);
    const std::uint64_t needed = runtime_array ? runtime_array->offset() : parameter.type->extent;
    std::uint64_t size = memory.type->size;
    const bool untyped = parameter.untyped || memory.untyped;
    if (!untyped) {
        layout::check_same_layout(parameter.type, type_to_compare(*parameter.type, memory.type),
                                  name);
    } else if (size < needed) {
        throw BindingError(text::cat("'", name, "' needs ", text::byte_count(needed),
                                     ", but the Buffer has ", text::byte_count(size),
                                     ".\n  shader.buffer(\"", name,
                                     "\") makes one of the right size."));
    }
    // Round up to whole words: lavapipe reads zeros from a uniform block that is shorter than one.
    if (!runtime_array) return round_up(std::min(size, parameter.type->size), 4);
    // Round up plain bytes too, or an array of words would lose their last, partial word.
    if (untyped && memory.ends_allocation && runtime_array->stride() % 4 == 0)
        size = round_up(size, 4);
    return size;
}

}  // namespace

void check_binding_size(const Parameter& parameter, std::string_view name, std::uint64_t size,
                        const DeviceInfo& device) {
    const bool uniform = parameter.kind == ParameterKind::uniform_buffer;
    const std::uint64_t limit =
        uniform ? device.limits.max_uniform_binding : device.limits.max_storage_binding;
    if (size <= limit) return;
    throw LimitError(text::cat(
        "'", name, "' is ", text::byte_count(size), ", but ", device.name, " binds at most ",
        text::byte_count(limit),
        uniform ? " (maxUniformBufferRange).\n  Declare it as a storage buffer."
                : " (maxStorageBufferRange).\n  Bind a part of it, or choose another device."));
}

std::uint64_t descriptor_range(const Parameter& parameter, std::string_view name,
                               const BlockMemory& memory, const DeviceInfo& device) {
    const std::uint64_t size = range_for_block(parameter, name, memory);
    check_binding_size(parameter, name, size, device);
    return size;
}

std::uint64_t binding_alignment(const Parameter& parameter, const DeviceInfo& device) {
    return parameter.kind == ParameterKind::uniform_buffer ? device.limits.uniform_alignment
                                                           : device.limits.storage_alignment;
}

BindingPtr bind_buffer(const Parameter& parameter, std::string_view name, const Buffer& buffer,
                       const Device& device) {
    const BufferState& state = state_of(buffer);
    require_same_device(state, device, name);
    state.require_contiguous("bind");
    const std::uint64_t offset = state.place().offset();
    const BlockMemory memory{state.place().type(), state.origin == Buffer::Origin::bytes,
                             offset + state.place().size() == state.memory->size()};
    const std::uint64_t size = descriptor_range(parameter, name, memory, device.info());

    const bool uniform = parameter.kind == ParameterKind::uniform_buffer;
    const std::uint64_t alignment = binding_alignment(parameter, device.info());
    if (size > 0 && offset % alignment != 0) {
        throw LimitError(text::cat("'", name, "' starts at byte ", offset, " of its Buffer, but ",
                                   device.name(), " binds only at multiples of ", alignment,
                                   " (min", uniform ? "Uniform" : "Storage",
                                   "BufferOffsetAlignment).\n  Start the part at such a multiple, "
                                   "or copy it to a Buffer of its own."));
    }
    return std::make_shared<ResidentBinding>(
        buffer, Binding::Argument{state.memory->descriptor(offset, size), state.memory}, size);
}

}  // namespace pumice::runtime
