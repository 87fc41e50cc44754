#include "image/textures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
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

}  // namespace

layout::Int2 extent_of(const Texture& texture) {
    const Size size = texture.size();
    return {static_cast<std::int64_t>(size[0]), static_cast<std::int64_t>(size[1])};
}

Texture empty_texture(layout::Int2 size, const layout::Format& format, bool grey,
                      const Device& device) {
    return Texture::empty({static_cast<std::uint64_t>(size.x), static_cast<std::uint64_t>(size.y)},
                          {.format = std::string(format.name),
                           .dimension = Dimension::d2,
                           .device = device,
                           .grey = grey});
}

void upload_window(PixelStore& image, const Rect& window, const Texture& texture,
                   layout::Int2 origin) {
    // A two-channel format takes the image's first two channels, as it does when an array is bound.
    runtime::TextureState plain = runtime::state_of(texture);
    plain.grey = false;
    const Texture target = runtime::make_texture(std::move(plain));
    const Rect bounds = layout::bounds_of(image, "The image");
    for (const std::int64_t y : {-bounds.height, std::int64_t{0}, bounds.height}) {
        for (const std::int64_t x : {-bounds.width, std::int64_t{0}, bounds.width}) {
            const Rect part = layout::intersection(window, {x, y, bounds.width, bounds.height});
            if (part.width == 0 || part.height == 0) continue;
            runtime::region_holding(target, origin, part)
                .write(image.read(layout::relative_to(part, {x, y})));
        }
    }
}

Array read_for_format(const Texture& texture, const layout::Format& format, bool sampled) {
    const layout::Format& own = *runtime::state_of(texture).format;
    if (own.name == format.name || own.integer() || format.integer()) return texture.read();
    // A plain read loses its meaning in three cases: an upload would take snorm's integers as plain
    // numbers, would take one or two channels as grey, and would not decode sRGB.
    const bool snorm = own.encoding == layout::Encoding::snorm;
    const bool lacks_channels = own.channels < 3 && !texture.grey();
    const bool decodes = sampled && own.srgb();
    if (!snorm && !lacks_channels && !decodes) return texture.read();

    const Size size = texture.size();
    Array rgba = Array::empty(scalar_type(Scalar::f32), {size[1], size[0], 4});
    std::ranges::fill(rgba.as<Color>(), Color{0, 0, 0, 1});
    Array stored = rgba;
    if (lacks_channels) stored.shape[2] = own.channels;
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
