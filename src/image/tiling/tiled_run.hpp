#pragma once

#include "image/job.hpp"

namespace pumice::image {

/// Computes `area` of a job's result in tiles, and stores it in `out`, which is addressed in the
/// image's coordinates. If `out` `overwrites_input`, nothing is stored until all tiles are done.
/// Throws spirv::Untileable if the shader cannot be tiled, perhaps after storing some tiles.
ApplyStats run_tiled(const Job& job, PixelStore& image, PixelStore& out, const Rect& area,
                     const ApplyOptions& options, bool overwrites_input);

}  // namespace pumice::image
