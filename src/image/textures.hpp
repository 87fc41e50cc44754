#pragma once

// Helpers for the plain 2D and 3D textures that hold an image, or a window of one.

#include <cstdint>

#include "layout/pixels/formats.hpp"
#include "layout/pixels/rects.hpp"
#include "pumice/pixel_store.hpp"
#include "pumice/texture.hpp"

namespace pumice::image {

/// Makes a texture of so many axes, with undefined contents. `grey` is as in TextureOptions.
Texture empty_texture(layout::Int3 size, std::uint32_t axes, const layout::Format& format,
                      bool grey, const Device& device);

/// Uploads the rectangle `window` of `image` to a texture whose first texel holds the pixel at
/// `origin`. The window may pass the image's edges by up to the image's size, and wraps around to
/// the opposite side there.
void upload_window(PixelStore& image, const Rect& window, const Texture& texture,
                   layout::Int3 origin);

/// Converts the texels of `from` into `to`, which has the same size, so that a shader gets the same
/// numbers from both. `sampled` is as for `read_for_format`.
void convert_texels(const Texture& from, const Texture& to, bool sampled);

/// Reads a texture into an array which, once uploaded in `format`, gives a shader the same numbers
/// as the texture itself would. sRGB is decoded only if `sampled` is set, since storage images do
/// not decode it.
Array read_for_format(const Texture& texture, const layout::Format& format, bool sampled);

}  // namespace pumice::image
