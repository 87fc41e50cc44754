#pragma once

// Explains the outcome of a search for devices, by comparing it with the GPUs that the operating
// system reports.

#include <span>
#include <string>
#include <vector>

#include "pumice/drivers.hpp"
#include "vulkan/drivers/search.hpp"

namespace pumice::vulkan {

/// Says of each GPU of the machine that it has a device, or why it has none. GPUs of one maker for
/// which the answer is the same share a check.
std::vector<DriverCheck> check_gpus(const Search& search);

/// Checks the loader, the GPUs, and each source of drivers that was asked.
std::vector<DriverCheck> check_all(const Search& search);

/// Returns the checks that have a remedy, to append to a message. Each starts a new line.
std::string advice(std::span<const DriverCheck> checks);

}  // namespace pumice::vulkan
