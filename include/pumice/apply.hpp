#pragma once

// Runs an image-to-image kernel on an image of any size.
//
// The kernel has one thread for each pixel. It reads a source, which is a sampled, combined or
// storage texture, and writes a target, which starts each pass as transparent black. Each pass
// reads what the previous pass wrote. A kernel that reads and writes its only texture works in
// place.
//
// An image that is too large for the device is processed in tiles, with the shader rewritten so
// that it still sees the whole image. The result equals that of an untiled run; otherwise a
// LimitError says why the shader cannot be tiled.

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
    /// How many pixels one pass reads beyond those that it writes. If not given, it is measured by
    /// running the kernel.
    std::optional<std::uint64_t> halo{};
    /// Requests tiles of {side} or {width, height} pixels, rounded up to whole workgroups.
    Size tile{};
    /// Values to bind for this call only. A sampler that is left out filters linearly and clamps.
    /// To choose the sampler of a combined source, bind a Sampler to the source's name.
    Record bind{};
    /// The names of the source and target textures. They are needed only if the shader has several
    /// unbound textures to read, or several to write.
    std::string source{}, target{};
    /// The format of the target, if the shader declares none. By default it follows from the image.
    std::string format{};
    /// The bytes of device memory to use for the image: by default 1 GiB, or half of a smaller
    /// device's memory.
    std::optional<std::uint64_t> memory{};
    /// Multiplies colours by alpha before the first pass, and divides them after the last.
    bool premultiply = false;
    /// Returns only this part of the result. If `writes_locally` holds, only the pixels that it
    /// needs are read and computed; otherwise any workgroup might write there, so all of them run.
    std::optional<Rect> region{};
    /// Whether long work shows a progress bar, if standard error is a terminal.
    bool progress = true;
    /// Promises that `out` shares no storage with the image or a binding. Without this, tiles wait
    /// in temporary storage until all are done, if `may_share_storage` says so.
    bool separate_out = false;
    /// Promises that `region` is one chunk of a job that computes all the others too, and fails if
    /// any does. Only the workgroups near the region then run, whatever the shader.
    bool as_chunk = false;
};

/// Statistics of one call of `apply_into`.
struct ApplyStats {
    /// How many tiles were run, counting trial runs and repeats; 0 if the image was not tiled.
    std::uint64_t tiles = 0;
    /// How many times the image went through the device.
    std::uint64_t sweeps = 1;
    /// The halo that the tiles used, whether it was given or measured.
    std::uint64_t halo = 0;
};

/// Runs the kernel on an array of (height, width[, channels]), and returns the result of the last
/// pass in the target's format.
PUMICE_API Array apply(const Kernel& kernel, const Array& image, const ApplyOptions& options = {});
/// Runs the kernel on a Texture, which stays unchanged, and returns the result. Does not wait for
/// the device, unless `tile`, `memory`, `region` or `premultiply` is given.
PUMICE_API Texture apply(const Kernel& kernel, const Texture& image,
                         const ApplyOptions& options = {});

/// Runs the kernel and stores the result in `out`, converted to the type and channels of `out`,
/// which may be the image itself. Such an `out` is not written until the whole result is known, and
/// the first interruption after that takes effect only when it has been written.
PUMICE_API ApplyStats apply_into(const Kernel& kernel, PixelStore& image, PixelStore& out,
                                 const ApplyOptions& options = {});
PUMICE_API ApplyStats apply_into(const Kernel& kernel, const Array& image, const Array& out,
                                 const ApplyOptions& options = {});
PUMICE_API ApplyStats apply_into(const Kernel& kernel, PixelStore& image, const Texture& out,
                                 const ApplyOptions& options = {});

/// A ResultForm describes the array that `apply` would return.
struct ResultForm {
    Shape shape;
    TypePtr element;
    /// The element type to request if the result goes to a file or into another format. It is a
    /// float type for an `snorm` target.
    TypePtr picture_element;
    /// Whether the kernel also writes to other resources, so that it cannot be run in parts.
    bool side_effects = false;
};
/// Returns the shape and element type of the result of `apply`, without computing that result.
PUMICE_API ResultForm result_form(const Kernel& kernel, const PixelStore& image,
                                  const ApplyOptions& options = {});

/// Returns whether the kernel's code proves that each workgroup writes only the pixels at its own
/// threads' global ids.
PUMICE_API bool writes_locally(const Kernel& kernel);

/// Returns whether writing to one store might change the other. That is so unless their `memory`,
/// `buffer` and `identity` show otherwise.
PUMICE_API bool may_share_storage(const PixelStore& a, const PixelStore& b);

}  // namespace pumice
