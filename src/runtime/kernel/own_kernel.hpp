#pragma once

#include "pumice/kernel.hpp"

namespace pumice::runtime {

/// A Kernel for one of pumice's own shaders, which `PUMICE_CHECK` leaves alone: it would slow them,
/// and mislead the timings from which ops choose.
Kernel own_kernel(const Shader& shader, const KernelOptions& options);

}  // namespace pumice::runtime
