#pragma once

// Copies between textures and host arrays, through staging memory. Pixels are converted on the way
// by layout::PixelConverter. Every `pixels` here has an axis of channels and the texture's size,
// and `name` is what messages call it.

#include <cstdint>
#include <string_view>

#include "runtime/resources/texture_state.hpp"

namespace pumice::runtime {

/// Returns a view of `array` with an axis of channels. Throws a BindingError unless it has the size
/// of the texture.
Array checked_pixels(const TextureState& state, const Array& array, std::string_view name);

/// Runs `write`, which replaces the first `mips` levels of `target`, and updates the image's
/// Contents. A new first level counts as new contents, since the others are made from it.
template <class Write>
void overwrite(const TextureState& target, std::uint32_t mips, const Write& write) {
    vulkan::Image& image = *target.image;
    const bool whole = target.whole() && target.box.range.mip == 0 &&
                       target.box.range.layers == image.description().layers;
    if (whole && mips == image.description().mips) vulkan::Recording::note_overwrite(image);
    write();
    if (whole && vulkan::Recording::active() == nullptr)
        image.set_contents(vulkan::Contents::defined);
}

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
