#pragma once

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Returns whether the code proves that each workgroup writes only the texels at its own global
/// invocation ids. A part of the image can then be computed without running the other workgroups.
/// False means only that no proof was found.
bool has_local_image_writes(const Program& program);

}  // namespace pumice::spirv
