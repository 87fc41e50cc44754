#pragma once

// Runs an image-to-image kernel on an image of any size.
//
// The kernel has one thread for each pixel. It reads a source, which is a sampled, combined or
// storage texture, and writes a target, which starts each pass as transparent black. Each pass
// reads what the last one wrote. A kernel that reads and writes its only texture works in place.
//
// An image that is too large for the device is done in tiles, by a rewriting of the shader that
// sees the whole image. The result is that of an untiled run, or else there is a LimitError that
// says why the shader cannot be tiled.

#include <cstdint>
#include <optional>
#include <string>

#include "pumice/array.hpp"
#include "pumice/export.hpp"
#include "pumice/kernel.hpp"
#include "pumice/pixel_store.hpp"
#include "pumice/texture.hpp"

namespace pumice {

struct ApplyOptions {
    std::uint64_t passes = 1;
    /// How far one pass reads beyond the pixels that it writes. Found by running, if not given.
    std::optional<std::uint64_t> halo{};
    /// Asks for tiles of {side} or {width, height}, rounded up to whole workgroups.
    Size tile{};
    /// Bound for this call only. A sampler that is left out is linear and clamps. To choose that of
    /// a combined source, bind a Sampler to the source's name.
    Record bind{};
    /// Needed only if the shader has several unbound textures to read, or to write.
    std::string source{}, target{};
    /// The format of a target that declares none. By default it follows from the image.
    std::string format{};
    /// Bytes of device memory for the image; by default 1 GiB, or half of a smaller device.
    std::optional<std::uint64_t> memory{};
    /// Multiplies colours by alpha before the first pass, and divides them after the last.
    bool premultiply = false;
    /// Computes only this part of the result, and reads only what that needs.
    std::optional<Rect> region{};
    /// Whether long work shows a progress bar, if standard error is a terminal.
    bool progress = true;
};

/// What `apply_into` did.
struct ApplyStats {
    /// How many tiles were run, trials and repeats included; 0 if the image was done whole.
    std::uint64_t tiles = 0;
    /// How many times the image went through the device.
    std::uint64_t sweeps = 1;
    /// That of the tiles, as given or found.
    std::uint64_t halo = 0;
};

/// The last pass over an array of (height, width[, channels]), in the format of the target.
PUMICE_API Array apply(const Kernel& kernel, const Array& image, const ApplyOptions& options = {});
/// Leaves `image` as it is. Does not wait for the device, unless `tile`, `memory`, `region` or
/// `premultiply` is given.
PUMICE_API Texture apply(const Kernel& kernel, const Texture& image,
                         const ApplyOptions& options = {});

/// Stores the result in `out`, converting to its type and channels. It may be the image itself.
PUMICE_API ApplyStats apply_into(const Kernel& kernel, PixelStore& image, PixelStore& out,
                                 const ApplyOptions& options = {});
PUMICE_API ApplyStats apply_into(const Kernel& kernel, const Array& image, const Array& out,
                                 const ApplyOptions& options = {});
PUMICE_API ApplyStats apply_into(const Kernel& kernel, PixelStore& image, const Texture& out,
                                 const ApplyOptions& options = {});

/// The shape and element type of the array that `apply` would give.
struct ResultForm {
    Shape shape;
    TypePtr element;
    /// The type to ask for if the result is for a file or another format: floats for `snorm`.
    TypePtr picture_element;
    /// Whether the kernel writes to anything else too, so that it cannot be run in parts.
    bool side_effects = false;
};
PUMICE_API ResultForm result_form(const Kernel& kernel, const PixelStore& image,
                                  const ApplyOptions& options = {});

}  // namespace pumice
