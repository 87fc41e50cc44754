#pragma once

// Chooses between running a Job on the whole image and running it in tiles, and takes it through
// the pages of a stack.

#include "image/job/job.hpp"
#include "image/outputs.hpp"

namespace pumice::image {

/// Returns whether the Job's image is a Texture that need not leave the device.
bool stays_on_device(const Job& job, const ApplyOptions& options);

ApplyStats execute(const Job& job, const Outputs& outputs, const ApplyOptions& options);

}  // namespace pumice::image
