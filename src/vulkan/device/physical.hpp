#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/device/features.hpp"

namespace pumice::vulkan {

/// A device before it is opened.
struct Physical {
    VkPhysicalDevice handle = VK_NULL_HANDLE;
    DeviceInfo info;
    VkPhysicalDeviceProperties properties{};
    std::shared_ptr<const Features> features;
    std::uint32_t queue_family = 0;
    VkQueueFamilyProperties queue{};
    /// Whether a compute pipeline can ask for a subgroup size.
    bool chooses_subgroup_size = false;
    /// Turned off, like a feature, only to prove that the tests notice.
    bool places_barriers = true;
    /// Turned off in the same way, so that where batches end does not depend on timing.
    bool paces_batches = true;
    /// 0 without VK_KHR_push_descriptor.
    std::uint32_t max_push_descriptors = 0;
    /// Shared memory that the driver keeps for cooperative matrices of workgroup scope.
    std::uint32_t matrix_shared_memory = 0;
};

/// `disabled` names features to leave off, beside those of `PUMICE_DISABLE`.
std::vector<Physical> physical_devices(std::span<const std::string> disabled = {});

/// See Device's constructor.
Physical choose_device(std::string_view selector, std::span<const std::string> disabled);

}  // namespace pumice::vulkan
