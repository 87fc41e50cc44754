#pragma once

#include "image/aliasing.hpp"
#include "image/job.hpp"

namespace pumice::image {

/// Computes `area` of a job's result in tiles, and stores the part of it that the destination
/// takes. If that may overwrite an input, nothing is stored until all tiles are done. Throws
/// spirv::Untileable if the shader cannot be tiled, perhaps after storing some tiles.
ApplyStats run_tiled(const Job& job, PixelStore& image, const Rect& area,
                     const Destination& destination, const ApplyOptions& options);

}  // namespace pumice::image
