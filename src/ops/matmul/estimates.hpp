#pragma once

// Estimates the time of a product by each method, so that most products need no measuring. Only
// the order of the estimates matters.

#include <cstdint>
#include <vector>

#include "ops/matmul/methods.hpp"

namespace pumice::ops {

/// Returns the methods that may be the fastest for a product, the likeliest first. `methods` must
/// not be empty, and nor is the result.
std::vector<Method> contenders(const Product& product, std::vector<Method> methods,
                               const DeviceInfo& device);

/// Returns into how many splits to cut the depth (split-K), so that the device is kept busy.
std::uint64_t best_splits(const Product& product, const Method& method, const DeviceInfo& device);

}  // namespace pumice::ops
