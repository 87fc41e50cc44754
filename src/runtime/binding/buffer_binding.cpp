// The rules by which a Buffer meets a block or a pointer.

#include <algorithm>

#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "runtime/resources/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

std::uint64_t size_in_block(const Parameter& parameter, std::string_view name, const Offer& offer) {
    const Layout block(parameter.type, std::string(name));
    const std::optional<Layout> open_ended = layout::runtime_array(block);
    const std::uint64_t needed = open_ended ? open_ended->offset() : parameter.type->extent;
    std::uint64_t size = offer.type->size;
    const bool untyped = parameter.untyped || offer.untyped;
    if (!untyped) {
        layout::check_same_layout(parameter.type, offer.type, name);
    } else if (size < needed) {
        throw BindingError(text::cat("'", name, "' needs ", text::byte_count(needed),
                                     ", but the Buffer has ", text::byte_count(size),
                                     ".\n  shader.buffer(\"", name,
                                     "\") makes one of the right size."));
    }
    // Whole words: lavapipe reads zeros from a uniform block that is shorter than one.
    if (!open_ended) return round_up(std::min(size, parameter.type->size), 4);
    // Bytes that end inside a word would otherwise be cut off from an array of words.
    if (untyped && offer.ends_memory && open_ended->stride() % 4 == 0) size = round_up(size, 4);
    return size;
}

/// A pointer leads to one value, or to the first of an array of them.
void check_pointee(const Type& pointer, const TypePtr& actual, std::string_view path) {
    const TypePtr& pointee = pointer.element;
    if (pointee->size == 0 || runs_on(*pointee)) {
        return layout::check_same_layout(pointee, actual, path);
    }
    // The check for one value looks at the first alone, whatever the stride.
    if (pointer.stride != 0 && actual->count > 1 && actual->size >= 2 * pointee->extent) {
        return layout::check_same_layout(array_type(pointee, {}, pointer.stride), actual, path);
    }
    try {
        layout::check_same_layout(pointee, actual, path);
    } catch (const BindingError&) {
        const std::uint64_t stride = pointer.stride != 0 ? pointer.stride : pointee->size;
        layout::check_same_layout(array_type(pointee, {}, stride), actual, path);
    }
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

std::uint64_t visible_size(const Parameter& parameter, std::string_view name, const Offer& offer,
                           const DeviceInfo& device) {
    const std::uint64_t size = size_in_block(parameter, name, offer);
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
    const std::uint64_t offset = state.place.offset();
    const Offer offer{state.place.type(), state.origin == Buffer::Origin::bytes,
                      offset + state.place.size() == state.memory->size()};
    const std::uint64_t size = visible_size(parameter, name, offer, device.info());

    const bool uniform = parameter.kind == ParameterKind::uniform_buffer;
    const std::uint64_t alignment = binding_alignment(parameter, device.info());
    if (size > 0 && offset % alignment != 0) {
        throw LimitError(text::cat("'", name, "' starts at byte ", offset, " of its Buffer, but ",
                                   device.name(), " binds only at multiples of ", alignment,
                                   " (min", uniform ? "Uniform" : "Storage",
                                   "BufferOffsetAlignment).\n  Start the part at such a multiple, "
                                   "or copy it to a Buffer of its own."));
    }
    return std::make_shared<FixedBinding>(
        buffer, Binding::Argument{state.memory->descriptor(offset, size), state.memory}, size);
}

layout::AddressOf addresses(const Device& device, KeepPointee keep) {
    return [device, keep = std::move(keep)](const Resource& resource, const Type& pointer,
                                            std::string_view path) {
        const std::optional<Buffer> buffer = buffer_under(resource);
        if (!buffer) {
            throw BindingError(text::cat("'", path, "' is a pointer, and takes a Buffer, not ",
                                         resource.state()->noun(), "."));
        }
        const BufferState& state = state_of(*buffer);
        require_same_device(state, device, path);
        state.require_contiguous("point to");
        if (pointer.element && state.origin != Buffer::Origin::bytes) {
            check_pointee(pointer, buffer->type(), path);
        } else if (pointer.element && buffer->size() > 0 &&
                   buffer->size() < pointer.element->extent) {
            throw BindingError(
                text::cat("'", path, "' points to ", pointer.element->name, ", which needs ",
                          text::byte_count(pointer.element->extent), ", but the Buffer has ",
                          text::byte_count(buffer->size()), "."));
        }
        keep(path, state.memory);
        return buffer->address();
    };
}

}  // namespace pumice::runtime
