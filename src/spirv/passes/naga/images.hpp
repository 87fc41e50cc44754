#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Makes naga's uses of images valid. It asks for the size of a mip level to count the layers of
/// any image, even one that has no levels, and reads an image of no declared format, such as
/// bgra8unorm, without the capability for that.
void correct_image_instructions(Module& module);

}  // namespace pumice::spirv
