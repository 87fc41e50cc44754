#pragma once

// Stands between pumice and Vulkan's loader, to count calls and objects, and to make calls fail.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "vulkan/device/api.hpp"

namespace pumice::spy {

struct Fault {
    /// Without "vk".
    std::string function;
    /// Which of its calls fails, from 1.
    std::uint64_t call = 1;
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    /// Whether its later calls fail too. A lost device stays lost for every function.
    bool lasts = false;
};

/// Counts calls from zero again, and sets the fault to come: by default, none.
void expect(const Fault& fault = {});
/// Whether that fault has happened.
bool struck();
/// How often each function that can fail has been called since.
std::map<std::string, std::uint64_t> calls();

/// Every function of pumice's own tables that can fail.
std::set<std::string> fallible_functions();
/// Whether Vulkan lets it report a lost device.
bool reports_loss(const std::string& function);

/// How many objects of each kind exist. Kinds that have none are left out.
std::map<std::string, int> objects();
/// The names given to objects since `expect`.
std::vector<std::pair<VkObjectType, std::string>> names();

}  // namespace pumice::spy
