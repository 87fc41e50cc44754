#pragma once

#include "arguments.hpp"
#include "pumice/shader.hpp"

namespace pumice::python {

/// `given`, or else the `device=` that the Python object of this Shader was made with.
DeviceLike device_for(const Shader& shader, const DeviceLike& given);

}  // namespace pumice::python
