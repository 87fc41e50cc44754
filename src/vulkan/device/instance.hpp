#pragma once

#include <cstdint>

#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// The newest version of Vulkan that pumice asks for. Later features come through extensions.
constexpr std::uint32_t newest_version = VK_API_VERSION_1_3;

struct Instance {
    VkInstance handle = VK_NULL_HANDLE;
    InstanceApi api;
    /// Whether VK_EXT_debug_utils is on.
    bool names_objects = false;
};

/// Vulkan's entry point, through which every function is found. The loader is opened on first use.
/// Tests replace it, before there is an instance, to make calls fail.
PFN_vkGetInstanceProcAddr& loader();

/// The process's one instance, made on first use and never destroyed.
const Instance& instance();

std::uint64_t validation_message_count();

}  // namespace pumice::vulkan
