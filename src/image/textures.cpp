#include "image/textures.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pumice::image {
namespace {

using Color = std::array<float, 4>;

float linear(float srgb) {
    return srgb <= 0.04045F ? srgb / 12.92F : std::pow((srgb + 0.055F) / 1.055F, 2.4F);
}

}  // namespace

runtime::Pair extent_of(const Texture& texture) {
    const Size size = texture.size();
    return {static_cast<std::int64_t>(size[0]), static_cast<std::int64_t>(size[1])};
}

Array pixels_for(const Texture& texture, const runtime::PixelForm& form, bool sampled) {
    const runtime::PixelForm own = runtime::PixelForm::of(texture);
    if (own.format == form.format || !own.suits(Scalar::f32) || !form.suits(Scalar::f32))
        return texture.read();
    // An array of signed integers holds plain numbers, and one of few channels is grey.
    const bool lacks_channels = own.channels < 3 && !own.grey;
    const bool decodes = sampled && own.srgb;
    if (!own.snorm && !lacks_channels && !decodes) return texture.read();

    const Size size = texture.size();
    Array rgba = Array::empty(scalar_type(Scalar::f32), {size[1], size[0], 4});
    std::ranges::fill(rgba.as<Color>(), Color{0, 0, 0, 1});
    Array stored = rgba;
    if (lacks_channels) stored.shape[2] = own.channels;
    texture.read_into(stored);
    for (Color& color : rgba.as<Color>()) {
        // Two numbers of a snorm format stand for -1.
        if (own.snorm)
            std::ranges::replace_if(color, [](float channel) { return channel < -1; }, -1.0F);
        if (decodes) std::transform(color.begin(), color.begin() + 3, color.begin(), linear);
    }
    return rgba;
}

}  // namespace pumice::image
