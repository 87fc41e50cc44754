#pragma once

// Runs a filter's passes on an array of any size. One that is too large for the device's memory, or
// for the kernels' indices, is cut into blocks. Each block is filtered together with a halo of the
// elements that its windows reach, so the result is that of the whole array, to the last bit.

#include <cstdint>
#include <optional>
#include <span>

#include "ops/filter/pass.hpp"

namespace pumice::ops::filter {

/// These two filter `source` into `target`, which has the same shape and the last pass's type. They
/// are not empty, may have any strides, and may overlap. `memory` is that of FilterOptions.
void run_passes(std::span<const Pass> passes, const Array& source, const Array& target,
                std::optional<std::uint64_t> memory, const Device& device);
void run_passes(std::span<const Pass> passes, const Buffer& source, const Buffer& target,
                std::optional<std::uint64_t> memory);

}  // namespace pumice::ops::filter
