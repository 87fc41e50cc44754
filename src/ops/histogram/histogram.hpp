#pragma once

// Histograms whose bins fit in shared memory.

#include <cstdint>
#include <optional>

#include "pumice/buffer.hpp"

namespace pumice::ops {

/// Returns the sum of the weights in each bin, as 32- or 64-bit numbers of the weights' kind, or
/// without weights the int32 counts. The `values`, of which there are from 1 to 2^31 - 1, are
/// floats of the type of the ascending `edges`, or without edges the int32 indices of their bins.
/// Those in no bin are left out. Returns nothing if the device cannot sum these bins in shared
/// memory.
std::optional<Buffer> shared_histogram(const Buffer& values, std::uint64_t bins,
                                       const std::optional<Buffer>& edges,
                                       const std::optional<Buffer>& weights);

}  // namespace pumice::ops
