#pragma once

// Runs a Job on an image that fits on the device, with the user's shaders as they are.

#include <cstdint>
#include <functional>
#include <vector>

#include "image/job/job.hpp"

namespace pumice::image {

/// A Progress is told the fraction of some work that is done.
using Progress = std::function<void(double done)>;

/// Returns the longest side that a texture of the Job can have.
std::int64_t max_texture_side(const Job& job);
/// Whether all textures of an untiled run fit in the budget, and in the device's largest textures.
bool fits_whole(const Job& job, std::uint64_t budget);

/// Uploads one page of an image that the step reads, and binds it to `kernel`.
void bind_whole(const Step& step, const Kernel& kernel, const BoundImage& image, std::int64_t page);

/// Records all passes over one page, and returns a texture for each of the Job's results. It reads
/// `image`, or if that is null the Job's own Texture, if any. With a `progress`, it keeps close to
/// the device and checks for Ctrl-C; without one it does not wait.
std::vector<Texture> run_whole(const Job& job, std::int64_t page, PixelStore* image,
                               const Progress& progress);

/// Stores the Job's area of each result in its store, unless that is null.
void download(const Job& job, const std::vector<Texture>& results,
              const std::vector<PixelStore*>& outs);

}  // namespace pumice::image
