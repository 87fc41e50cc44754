#pragma once

// Runs a Job on an image that fits on the device, with the user's shader as it is.

#include <cstdint>
#include <functional>

#include "image/aliasing.hpp"
#include "image/job.hpp"

namespace pumice::image {

/// Records all passes over a texture, and returns the result without waiting for it. After each
/// pass it calls `after_pass`, if given, with the number of passes that are still to follow.
Texture run_passes(const Job& job, const Texture& input, bool may_overwrite_input,
                   const std::function<void(std::int64_t passes_after)>& after_pass = {});

/// Uploads `image`, runs all passes, and stores the part of the result that the destination takes.
void run_whole(const Job& job, PixelStore& image, const Destination& destination,
               bool shows_progress);

}  // namespace pumice::image
