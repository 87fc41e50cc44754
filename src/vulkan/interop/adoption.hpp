#pragma once

// Running on an application's VkDevice. adoption.cpp also defines those functions of
// pumice/vulkan.hpp that concern only the device.

#include "vulkan/device/context.hpp"

namespace pumice {
struct VulkanDevice;
}

namespace pumice::vulkan {

/// Checks an application's handles, and describes as much of its physical device as it has enabled.
PhysicalDevice physical_device_of(const VulkanDevice& vulkan, const DeviceOptions& options);

}  // namespace pumice::vulkan
