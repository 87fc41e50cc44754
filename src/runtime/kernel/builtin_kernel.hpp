#pragma once

#include "pumice/kernel.hpp"

namespace pumice::runtime {

/// Makes a Kernel for one of pumice's built-in shaders. It ignores `PUMICE_CHECK`, since bounds
/// checks would slow those shaders, and distort the timings by which ops choose among them. Its
/// `run` launches whole workgroups and checks no array's length, so the shader must guard its
/// indices.
Kernel builtin_kernel(const Shader& shader, const KernelOptions& options);
/// Makes a built-in Kernel that only moves data, and that profiles list among the transfers.
Kernel transfer_kernel(const Shader& shader, const KernelOptions& options);

}  // namespace pumice::runtime
