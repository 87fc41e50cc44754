#pragma once

#include "image/job/job.hpp"
#include "spirv/passes/tiling/tiling.hpp"

namespace pumice::image {

/// Returns a kernel that runs the step's shader on one tile, with the bindings of `latest`: the
/// step's own kernel, or one that this function made. The step's samplers are added to `tiling`.
/// Throws spirv::Untileable.
Kernel rewritten_for_tiles(const Job& job, const Step& step, const Kernel& latest,
                           spirv::Tiling tiling);

}  // namespace pumice::image
