#pragma once

// Plain 2D textures as images.

#include "pumice/texture.hpp"
#include "runtime/resources/pictures.hpp"

namespace pumice::image {

runtime::Pair extent_of(const Texture& texture);

/// The pixels as an array that gives a shader, through a texture of `form`, the numbers that this
/// texture would. Only a `sampled` one has its sRGB decoded.
Array pixels_for(const Texture& texture, const runtime::PixelForm& form, bool sampled);

}  // namespace pumice::image
