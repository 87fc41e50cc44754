#pragma once

// Kernels index with 32 bits where that is enough, and have a *wide* form with 64-bit indices.

#include <cstdint>
#include <string_view>

#include "pumice/device.hpp"

namespace pumice::array {

/// Returns the number of elements from which arrays count as wide. It is 2^31, unless a test has
/// lowered it with PUMICE_WIDE_FROM.
std::uint64_t wide_from();

/// Throws a LimitError unless the device has the 64-bit integers that wide kernels need.
void require_wide_indices(const DeviceInfo& device);
/// Returns whether `count` elements need a kernel's wide form. If so, it requires that of the
/// device.
bool needs_wide_indices(std::uint64_t count, const DeviceInfo& device);

/// Returns the GLSL type of a kernel's indices.
inline std::string_view glsl_index_type(bool wide) { return wide ? "uint64_t" : "uint"; }

}  // namespace pumice::array
