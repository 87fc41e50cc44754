#pragma once

// Copies between textures and host arrays, through staging memory. Pixels are converted on the way
// by layout::PixelConverter. Every `pixels` here has an axis of channels and the texture's size,
// and `name` is what messages call it.

#include <string_view>

#include "runtime/resources/texture_state.hpp"

namespace pumice::runtime {

/// Returns a view of `array` with an axis of channels. Throws a BindingError unless it has the size
/// of the texture.
Array checked_pixels(const TextureState& state, const Array& array, std::string_view name);

/// Copies an array to a texture. If `grey` is set, a format with two channels takes grey and alpha,
/// and not the array's first two channels.
void upload(const TextureState& target, const Array& pixels, std::string_view name,
            bool grey = false);
/// Copies a texture to an array, and waits for that.
void download(const TextureState& source, const Array& pixels, std::string_view name);

/// Records a copy of the texture to staging memory, and returns without waiting.
vulkan::Snapshot start_download(const TextureState& source);
/// Waits for a copy that `start_download` recorded, and converts its texels into the array.
void finish_download(const vulkan::Snapshot& snapshot, const layout::Format& format,
                     const Array& pixels, std::string_view name);

}  // namespace pumice::runtime
