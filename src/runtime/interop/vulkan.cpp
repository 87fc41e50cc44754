// The Buffers and Textures of pumice/vulkan.hpp. vulkan/interop/handover.hpp does the rest.

#include "pumice/vulkan.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_contents.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/text.hpp"
#include "vulkan/interop/handover.hpp"

namespace pumice {
namespace {

using runtime::TextureState;

std::uint64_t largest_scalar_in(const Type& type) {
    if (type.kind == Type::Kind::scalar) return type.size;
    if (type.kind != Type::Kind::structure) return largest_scalar_in(*type.element);
    std::uint64_t largest = 1;
    for (const Member& member : type.members)
        largest = std::max(largest, largest_scalar_in(*member.type));
    return largest;
}

/// Returns the bytes of the range, which pumice must not use until it has taken them.
Buffer bytes_of(const VulkanBuffer& buffer, const Device& device) {
    vulkan::MemoryPtr memory = vulkan::wrapped_memory(device.context(), buffer);
    const std::uint64_t offset = buffer.offset;
    const bool is_rest = buffer.size == 0 || buffer.size == VK_WHOLE_SIZE;
    const std::uint64_t size =
        is_rest ? buffer.buffer_size - std::min(offset, buffer.buffer_size) : buffer.size;
    if (offset > memory->size() || size > memory->size() - offset) {
        throw ValueError(
            text::cat("Cannot wrap ", size, " bytes from offset ", offset, " of a VkBuffer of ",
                      buffer.buffer_size,
                      " bytes. The range must lie within the buffer's whole 4-byte words."));
    }
    return runtime::buffer_view_of(
        std::move(memory), Layout(runtime::bytes_type(size), runtime::unnamed_buffer, offset),
        Buffer::Origin::bytes);
}

vulkan::Image& whole_image(const Texture& texture, std::string_view action) {
    const TextureState& state = runtime::state_of(texture);
    vulkan::Image& image = state.require_image(action);
    const vulkan::ImageDescription& all = image.description();
    if (state.whole() && state.box.range == vulkan::Subresources{0, all.mips, 0, all.layers})
        return image;
    throw BindingError(text::cat("Cannot ", action,
                                 " a level, a layer or a region of a Texture. Use the whole one."));
}

}  // namespace

Buffer wrap_buffer(const VulkanBuffer& buffer, const Device& device) {
    Buffer bytes = bytes_of(buffer, device).as_bytes();
    vulkan::receive(*runtime::state_of(bytes).memory, buffer.ready);
    return bytes;
}

Buffer wrap_buffer(const VulkanBuffer& buffer, const Shape& shape, const TypePtr& element,
                   const Device& device) {
    Buffer array = bytes_of(buffer, device).view(shape, element);
    if (const std::uint64_t alignment = largest_scalar_in(*array.type());
        buffer.offset % alignment != 0) {
        throw ValueError(text::cat("Cannot wrap ", array.type()->name, " at offset ", buffer.offset,
                                   " of a VkBuffer. The offset must be a multiple of ", alignment,
                                   "."));
    }
    vulkan::receive(*runtime::state_of(array).memory, buffer.ready);
    return array;
}

Texture wrap_image(const VulkanImage& image, const Device& device) {
    vulkan::ImageDescription description = vulkan::description_of(image);
    TextureState state;
    state.format = &layout::format_named(description.format);
    description.texel_size = state.format->texel_size();
    state.dimension = description.dimension;
    state.arrayed = description.layers > (state.dimension == Dimension::cube ? 6 : 1);
    state.box = {.range = {0, description.mips, 0, description.layers},
                 .extent = description.extent};
    state.image = vulkan::wrap_image(device.context(), image, description);
    return runtime::make_texture(std::move(state));
}

VulkanBuffer hand_out(const Buffer& buffer) {
    vulkan::Recording::forbid("hand out a Buffer");
    runtime::description_of(buffer).refuse_element_copy("hand out");
    runtime::description_of(buffer).require_contiguous("hand out");
    return vulkan::hand_out(runtime::state_of(buffer).region());
}

VulkanImage hand_out(const Texture& texture, VkImageLayout layout) {
    vulkan::Recording::forbid("hand out a Texture");
    return vulkan::hand_out(whole_image(texture, "hand out"), layout);
}

void take_back(const Buffer& buffer, const VulkanSync& done) {
    vulkan::take_back(*runtime::state_of(buffer).memory, done);
}

void take_back(const Texture& texture, VkImageLayout layout, const VulkanSync& done) {
    vulkan::take_back(whole_image(texture, "take back"), layout, done);
}

}  // namespace pumice
