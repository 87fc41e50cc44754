#pragma once

// Chooses the method for a matrix product. A small product takes the best estimate. For a large
// one, the contenders are checked and timed, once for each device and class of product, and the
// winner and its rate are kept on disk.

#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/matmul/plan.hpp"

namespace pumice::ops {

/// Chooses the best method whose name or family is `wanted`, or the best of all if that is empty.
Choice choose_method(const Product& product, std::string_view wanted);
/// Chooses among `methods`, which `label` stands for in messages. One that has ever given a wrong
/// product on this device is left out, and it is a DeviceError if none remains.
Choice choose_among(const Product& product, std::vector<Method> methods, std::string_view label);

/// Returns how many methods this process has found to be wrong. Earlier choices may be among them.
std::uint64_t methods_dropped(const Device& device);

}  // namespace pumice::ops
