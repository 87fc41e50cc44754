#include "image/play/pictures.hpp"

#include <algorithm>
#include <string>

#include "layout/pixels/pixels.hpp"
#include "runtime/binding/texture_checks.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/resources/texture_buffers.hpp"
#include "runtime/resources/texture_state.hpp"

namespace pumice::play {
namespace {

/// Reverses the first of the strides, and returns the offset in bytes of the new first row.
std::int64_t reverse_rows(const Shape& shape, Strides& strides) {
    strides[0] = -strides[0];
    return -strides[0] * (static_cast<std::int64_t>(shape[0]) - 1);
}

Array flipped(Array pixels) {
    if (pixels.count() != 0) pixels.data += reverse_rows(pixels.shape, pixels.strides);
    return pixels;
}

Buffer flipped(const Buffer& pixels) {
    layout::Strided view = runtime::description_of(pixels).view;
    if (pixels.count() != 0) view.offset += reverse_rows(view.shape, view.strides);
    return runtime::strided_view_of(pixels, view);
}

Buffer without_alpha(const Buffer& rgba) {
    layout::Strided view = runtime::description_of(rgba).view;
    view.shape[2] = 3;
    return runtime::strided_view_of(rgba, view);
}

}  // namespace

Texture texture_for(const Parameter& parameter, const Value& pixels, const UploadOptions& options) {
    const auto* array = pixels.get_if<Array>();
    const std::optional<Texture> texture =
        array != nullptr ? std::nullopt : Texture::from(*pixels.get_if<Resource>());
    std::optional<Buffer> buffer;
    if (texture) {
        buffer.emplace(pixels, texture->device());
    } else if (array == nullptr) {
        buffer = Buffer::from(*pixels.get_if<Resource>());
    }
    const Dimension dimension = parameter.image.dimension;
    const Array form = layout::with_channels(buffer ? runtime::form_of(*buffer) : *array,
                                             runtime::pixel_axis_count(dimension, false),
                                             runtime::quoted_name(parameter));
    const std::string format(texture ? texture->format()
                                     : runtime::upload_format_for(parameter, form).name);
    const bool mips = options.mips &&
                      vulkan::supports(*options.device.context(), format, vulkan::FormatUse::blit);
    const TextureOptions kind{.format = format,
                              .dimension = dimension,
                              .mips = mips ? 0U : 1U,
                              .device = options.device,
                              .grey = !texture || texture->grey()};
    const bool flips = options.flips && dimension == Dimension::d2;
    if (buffer) return Texture(flips ? flipped(*buffer) : *buffer, kind);
    return Texture(flips ? flipped(*array) : *array, kind);
}

Texture finished(const Texture& frame, bool flips, bool opaque) {
    if (!flips && !opaque) return frame;
    Buffer pixels(Value(frame), frame.device());
    if (flips) pixels = flipped(pixels);
    if (opaque) pixels = without_alpha(pixels);
    const Texture picture = Texture::empty_like(frame);
    picture.write(pixels);
    return picture;
}

Array read_as_shown(const Texture& picture) {
    if (picture.format() == "rgba8unorm") return picture.read();
    return layout::converted(layout::with_channels(picture.read_picture(), 2, "The frame"),
                             layout::format_named("rgba8unorm"), "The frame");
}

}  // namespace pumice::play
