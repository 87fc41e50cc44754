#pragma once

// Runs methods on the device to learn whether they are right, and how fast. These functions wait
// for the device, so no graph may be recording.

#include <cstdint>
#include <vector>

#include "ops/matmul/plan.hpp"

namespace pumice::ops {

/// Returns the methods that give a wrong result for a small product of random integers, which has
/// the type, the transposition and the alignment of `like`.
std::vector<Method> wrong_methods(const Product& like, const std::vector<Method>& methods);

/// Returns the largest part of the product that `fastest_method` would run on this device.
Product largest_sample(const Product& product);

/// Times the methods on ever larger parts of `sample`, for as long as each run stays short. It
/// leaves garbage in the sample's result.
Choice fastest_method(const Product& sample, std::vector<Method> methods);

}  // namespace pumice::ops
