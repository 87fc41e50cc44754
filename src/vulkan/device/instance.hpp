#pragma once

#include <cstdint>

#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// The newest version of Vulkan that pumice asks for. Later features come through extensions.
constexpr std::uint32_t newest_version = VK_API_VERSION_1_3;

/// An Instance is a VkInstance with its table of functions.
struct Instance {
    VkInstance handle = VK_NULL_HANDLE;
    InstanceApi api;
    bool has_debug_utils = false;
};

/// Returns vkGetInstanceProcAddr, and opens Vulkan's loader on first use. Tests assign to it,
/// before there is an instance, to make calls fail.
PFN_vkGetInstanceProcAddr& loader();

/// Returns the process's one instance, which is made on first use and never destroyed.
const Instance& instance();

/// Returns how many warnings and errors the validation layer has reported.
std::uint64_t validation_message_count();

}  // namespace pumice::vulkan
