#pragma once

// Stands between pumice and Vulkan's loader, to count calls and objects, and to make calls fail.
// imitation.hpp builds on it, to pass lavapipe off as other devices.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "vulkan/device/api.hpp"

namespace pumice::spy {

/// A Fault says which call of which Vulkan function is to fail, and how.
struct Fault {
    /// The name of the function, without "vk".
    std::string function;
    /// The number of the call that fails, counted from 1.
    std::uint64_t call = 1;
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    /// If this is set, the function's later calls fail too. A lost device stays lost for every
    /// function.
    bool lasts = false;
};

/// Resets the call counts, and arms a fault. With no argument, no call will fail.
void expect(const Fault& fault = {});

/// Returns the names of the commands, such as "CmdDispatch", that were recorded since `expect`.
std::vector<std::string> commands();
/// Returns whether the armed fault has been injected.
bool triggered();
/// Returns how often each function that can fail has been called since `expect`.
std::map<std::string, std::uint64_t> calls();

/// Returns the names of all the Vulkan functions that pumice uses and that can fail.
std::set<std::string> fallible_functions();
/// Returns whether Vulkan allows this function to return VK_ERROR_DEVICE_LOST.
bool reports_loss(const std::string& function);

/// Returns how many Vulkan objects of each kind exist. Kinds that have none are left out.
std::map<std::string, int> objects();
/// Returns the debug names given to objects since `expect`.
std::vector<std::pair<VkObjectType, std::string>> names();

}  // namespace pumice::spy
