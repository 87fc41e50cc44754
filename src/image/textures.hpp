#pragma once

// Helpers for the plain 2D textures that hold an image, or a window of one.

#include "layout/pixels/formats.hpp"
#include "layout/pixels/rects.hpp"
#include "pumice/pixel_store.hpp"
#include "pumice/texture.hpp"

namespace pumice::image {

layout::Int2 extent_of(const Texture& texture);

/// Makes a 2D texture with undefined contents. `grey` is as in TextureOptions.
Texture empty_texture(layout::Int2 size, const layout::Format& format, bool grey,
                      const Device& device);

/// Uploads the rectangle `window` of `image` to a texture whose first texel holds the pixel at
/// `origin`. The window may pass the image's edges by up to the image's size, and wraps around to
/// the opposite side there.
void upload_window(PixelStore& image, const Rect& window, const Texture& texture,
                   layout::Int2 origin);

/// Reads a texture into an array which, once uploaded in `format`, gives a shader the same numbers
/// as the texture itself would. sRGB is decoded only if `sampled` is set, since storage images do
/// not decode it.
Array read_for_format(const Texture& texture, const layout::Format& format, bool sampled);

}  // namespace pumice::image
