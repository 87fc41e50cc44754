#pragma once

// Pictures on their way into and out of a shader that is being played. One whose origin is at the
// bottom left works on textures that hold the bottom row first, so its pictures are turned over.

#include "pumice/interface.hpp"
#include "pumice/texture.hpp"
#include "pumice/value.hpp"

namespace pumice::play {

struct UploadOptions {
    /// Whether a 2D picture is turned upside down.
    bool flips = false;
    /// Whether the texture gets every mip level, if the device can compute them.
    bool mips = false;
    Device device;
};

/// Returns a new Texture for a parameter, with the pixels of an Array, a Buffer or a Texture.
Texture texture_for(const Parameter& parameter, const Value& pixels, const UploadOptions& options);

/// Returns a frame as it is to be seen, which is the frame itself if nothing has to change.
Texture finished(const Texture& frame, bool flips, bool opaque);

/// Reads a picture as RGBA of 8 bits, with the colours that a Window shows.
Array read_as_shown(const Texture& picture);

}  // namespace pumice::play
