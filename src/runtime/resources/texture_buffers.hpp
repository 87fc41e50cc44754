#pragma once

// Copies between textures and Buffers, on the device. They give what the same copies to and from
// host arrays give, and a graph can record them.

#include <string_view>

#include "runtime/resources/texture_state.hpp"

namespace pumice::runtime {

/// Returns an Array with a Buffer's type, shape and strides, but with no data. The rules for host
/// pixels look only at those, and so serve for Buffers too.
Array form_of(const Buffer& buffer);

/// Copies a Buffer of the texture's device to its first mip level. Messages call the Buffer `name`.
void copy_to_texture(const Buffer& source, const TextureState& target, std::string_view name);

/// Returns a new Buffer with what `source.read()` would give. It must be for the Texture's device.
Buffer buffer_from(const Texture& source, const Device& device);

}  // namespace pumice::runtime
