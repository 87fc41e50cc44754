#include "image/textures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "runtime/resources/texture_state.hpp"
#include "runtime/resources/tile_streaming.hpp"

namespace pumice::image {
namespace {

using Color = std::array<float, 4>;

float srgb_to_linear(float srgb) {
    return srgb <= 0.04045F ? srgb / 12.92F : std::pow((srgb + 0.055F) / 1.055F, 2.4F);
}

/// Returns a handle through which a two-channel format takes an array's first two channels, as it
/// does when the array is bound, and not grey and alpha.
Texture without_grey(const Texture& texture) {
    runtime::TextureState plain = runtime::state_of(texture);
    plain.grey = false;
    return runtime::make_texture(std::move(plain));
}

/// Returns whether a texture's stored numbers keep their meaning as an array that is uploaded in
/// `format`. An upload would take snorm's integers as plain numbers, would take one or two channels
/// as grey, and would not decode sRGB.
bool converts_as_array(const Texture& texture, const layout::Format& format, bool sampled) {
    const layout::Format& own = *runtime::state_of(texture).format;
    if (own.name == format.name || own.integer() || format.integer()) return true;
    return own.encoding != layout::Encoding::snorm && (own.channels > 2 || texture.grey()) &&
           !(sampled && own.srgb());
}

}  // namespace

Texture empty_texture(layout::Int3 size, std::uint32_t axes, const layout::Format& format,
                      bool grey, const Device& device) {
    Size sides;
    for (std::size_t axis = 0; axis < axes; ++axis) sides.push_back(size[axis]);
    return Texture::empty(sides, {.format = std::string(format.name),
                                  .dimension = axes == 3 ? Dimension::d3 : Dimension::d2,
                                  .device = device,
                                  .grey = grey});
}

void upload_window(PixelStore& image, const Rect& window, const Texture& texture,
                   layout::Int3 origin) {
    const Texture target = without_grey(texture);
    const Rect bounds = layout::bounds_of(image, "The image");
    const layout::Int3 size = layout::extent_of(bounds);
    if (const std::optional<Buffer> buffer = image.buffer(); buffer && window == bounds)
        return runtime::region_holding(target, origin, window).write(*buffer);
    for (const Rect& copy : layout::tiles_of(layout::expanded(bounds, size), size)) {
        const Rect part = layout::intersection(window, copy);
        if (layout::is_empty(part)) continue;
        runtime::region_holding(target, origin, part)
            .write(image.read(layout::relative_to(part, layout::corner_of(copy))));
    }
}

void convert_texels(const Texture& from, const Texture& to, bool sampled) {
    const layout::Format& format = *runtime::state_of(to).format;
    if (from.format() == to.format()) {
        to.copy_from(from);
    } else if (converts_as_array(from, format, sampled)) {
        without_grey(to).write(Buffer(from, from.device()));
    } else {
        without_grey(to).write(read_for_format(from, format, sampled));
    }
}

Array read_for_format(const Texture& texture, const layout::Format& format, bool sampled) {
    if (converts_as_array(texture, format, sampled)) return texture.read();
    const layout::Format& own = *runtime::state_of(texture).format;
    const bool snorm = own.encoding == layout::Encoding::snorm;
    const bool lacks_channels = own.channels < 3 && !texture.grey();
    const bool decodes = sampled && own.srgb();
    Shape shape = runtime::state_of(texture).pixel_shape();
    shape.push_back(4);
    Array rgba = Array::empty(scalar_type(Scalar::f32), shape);
    std::ranges::fill(rgba.as<Color>(), Color{0, 0, 0, 1});
    Array stored = rgba;
    if (lacks_channels) stored.shape.back() = own.channels;
    texture.read_into(stored);
    for (Color& color : rgba.as<Color>()) {
        // The most negative integer lies below -1, but stands for -1 as its neighbour does.
        if (snorm)
            std::ranges::replace_if(color, [](float channel) { return channel < -1; }, -1.0F);
        if (decodes)
            std::transform(color.begin(), color.begin() + 3, color.begin(), srgb_to_linear);
    }
    return rgba;
}

}  // namespace pumice::image
