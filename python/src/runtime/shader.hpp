#pragma once

#include "convert/arguments.hpp"
#include "pumice/shader.hpp"

namespace pumice::python {

/// Wraps a Shader in a new Python object whose kernels and buffers default to `device`.
nb::typed<nb::object, Shader> wrap_shader(const Shader& shader, const DeviceLike& device);
/// Returns `given` if it is not None, or else the `device=` that the Shader's Python object was
/// made with.
DeviceLike device_for(const Shader& shader, const DeviceLike& given);

}  // namespace pumice::python
