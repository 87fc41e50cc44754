#include "runtime/resources/texture_buffers.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "runtime/resources/pixel_conversion.hpp"
#include "runtime/resources/texture_transfer.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice {
namespace runtime {
namespace {

vulkan::Image& copyable_image(const TextureState& texture, std::string_view action) {
    vulkan::Image& image = texture.require_image(action);
    if (texture.samples() > 1)
        throw BindingError("Cannot copy between a multisampled texture and a Buffer.");
    return image;
}

/// Returns a Buffer's bytes, if they are the texture's texels just as a copy command takes them.
std::optional<vulkan::Region> as_texels(const Buffer& buffer, const TextureState& texture) {
    const layout::Format& format = *texture.format;
    const BufferState& state = description_of(buffer);
    const auto offset = static_cast<std::uint64_t>(state.view.offset);
    const std::uint64_t texels = product(texture.pixel_shape());
    if (format.channel_layout != layout::ChannelLayout::plain ||
        state.dtype->kind != Type::Kind::scalar || state.dtype->scalar != format.scalar ||
        buffer.count() != texels * format.channels ||
        !layout::is_packed(state.view, size_of(format.scalar)) ||
        offset % std::max(format.texel_size(), 4U) != 0) {
        return {};
    }
    return vulkan::Region{state_of(buffer).memory.get(), offset, texels * format.texel_size()};
}

/// Copies a texture with one command, and returns true, if the Buffer takes its texels as they are.
bool copy_directly(const Texture& source, const Buffer& target) {
    if (source.shape() != target.shape()) return false;
    const TextureState& texture = state_of(source);
    vulkan::Image& image = copyable_image(texture, "copy");
    const std::optional<vulkan::Region> texels = as_texels(target, texture);
    if (texels) image.copy_to(texture.box, *texels);
    return texels.has_value();
}

}  // namespace

Array form_of(const Buffer& buffer) {
    return {.element = buffer.dtype(), .shape = buffer.shape(), .strides = buffer.strides()};
}

void copy_to_texture(const Buffer& source, const TextureState& target, std::string_view name) {
    vulkan::Image& image = copyable_image(target, "write");
    const Array pixels = checked_pixels(target, form_of(source), name);
    vulkan::MemoryPtr converted;
    std::optional<vulkan::Region> texels = as_texels(source, target);
    if (!texels) {
        converted = pack_texels(source, pixels, *target.format, name, target.grey);
        texels = {converted.get(), 0, converted->size()};
    }
    overwrite(target, 1, [&] { image.copy_from(*texels, target.box); });
}

Buffer buffer_from(const Texture& source, const Device& device) {
    const TextureState& texture = state_of(source);
    require_same_device(texture, device, "data");
    vulkan::Image& image = copyable_image(texture, "copy");
    Buffer result = Buffer::empty(source.shape(), source.dtype(), device);
    vulkan::Memory& memory = *state_of(result).memory;
    vulkan::clear_partial_word(memory);
    if (copy_directly(source, result)) return result;
    const std::uint64_t size = product(texture.pixel_shape()) * texture.format->texel_size();
    const auto texels = vulkan::Memory::make(texture.context(), vulkan::MemoryKind::device, size,
                                             vulkan::HoldsPointers::no);
    image.copy_to(texture.box, {texels.get(), 0, size});
    unpack_texels(*texels, *texture.format, memory);
    return result;
}

}  // namespace runtime

void Buffer::copy_from(const Texture& source) const {
    runtime::require_same_device(*source.state(), device(), "source");
    runtime::description_of(*this).require_writable();
    if (runtime::copy_directly(source, *this)) return;
    const Buffer texels = runtime::buffer_from(source, device());
    if (shape() == texels.shape() && same_type(*dtype(), *texels.dtype()))
        return runtime::copy_elements(texels, *this);
    copy_from(texels);
}

void Texture::write(const Buffer& data) const {
    if (data.device() != device()) return write(data.read());
    runtime::copy_to_texture(data, runtime::state_of(*this), "The data");
}

void Texture::copy_from(const Buffer& source) const {
    runtime::require_same_device(*source.state(), device(), "source");
    runtime::copy_to_texture(source, runtime::state_of(*this), "The source");
}

}  // namespace pumice
