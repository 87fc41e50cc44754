#pragma once

#include "convert/arguments.hpp"
#include "pumice/shader.hpp"

namespace pumice::python {

/// A new Python object whose kernels and buffers go to `device`, unless they name another.
nb::typed<nb::object, Shader> shader_for(const Shader& shader, const DeviceLike& device);
/// `given`, or else the `device=` that the Python object of this Shader was made with.
DeviceLike device_for(const Shader& shader, const DeviceLike& given);

}  // namespace pumice::python
