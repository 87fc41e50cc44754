#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/device/features.hpp"

namespace pumice::vulkan {

/// A PhysicalDevice is a VkPhysicalDevice with all that pumice has queried about it. It describes a
/// device that need not be open.
struct PhysicalDevice {
    /// The instance is pumice's own, or an application's.
    VkInstance instance = VK_NULL_HANDLE;
    InstanceApi api;
    bool has_debug_utils = false;
    VkPhysicalDevice handle = VK_NULL_HANDLE;
    /// The version of Vulkan that pumice uses on it.
    std::uint32_t version = 0;
    DeviceInfo info;
    VkPhysicalDeviceProperties properties{};
    std::shared_ptr<const Features> features;
    std::uint32_t queue_family = 0;
    VkQueueFamilyProperties queue{};
    /// The most bytes that one vkAllocateMemory is known to allow. A buffer that is larger, up to
    /// `max_buffer_size`, may have to be sparse.
    std::uint64_t max_allocation_size = 0;
    /// This is set if a compute pipeline can require a subgroup size.
    bool chooses_subgroup_size = false;
    /// This is set if the driver has several subgroup sizes, and picks one for each pipeline that
    /// does not prevent it.
    bool subgroup_size_varies = false;
    /// The most subgroups in a workgroup of a pipeline that requires a subgroup size.
    std::uint32_t max_workgroup_subgroups = 0;
    /// This is set if the driver may round a storage buffer's range up to a multiple of 4 bytes.
    bool rounds_storage_ranges = false;
    /// `PUMICE_DISABLE=barriers` clears this, to prove that the tests notice missing barriers.
    bool places_barriers = true;
    /// `PUMICE_DISABLE=pacing` clears this, so that where batches end does not depend on timing.
    bool limits_batch_duration = true;
    /// The most descriptors that a pipeline can push, or 0 without VK_KHR_push_descriptor.
    std::uint32_t max_push_descriptors = 0;
    /// The bytes of shared memory that the driver reserves for cooperative matrices of workgroup
    /// scope.
    std::uint32_t matrix_shared_memory = 0;
};

/// These restrictions narrow what pumice uses of a physical device.
struct DeviceRestrictions {
    /// Features to leave off, in addition to those in `PUMICE_DISABLE`.
    std::span<const std::string> disabled{};
    /// The version of Vulkan that the instance was created for.
    std::uint32_t version = ~0U;
    /// For a VkDevice that exists already, these are its queue's family and what it has enabled.
    std::optional<std::uint32_t> queue_family{};
    std::optional<std::vector<std::string>> enabled{};
};

/// Fills in a device of which only the members up to `handle` are set. Returns false if it lacks
/// Vulkan 1.2 or a compute queue.
bool query_device(PhysicalDevice& device, const DeviceRestrictions& restrictions);

/// Lists the devices that have Vulkan 1.2 and a compute queue. `disabled` names features to leave
/// off, in addition to those in `PUMICE_DISABLE`.
std::vector<PhysicalDevice> physical_devices(std::span<const std::string> disabled = {});

/// Returns the best device that matches a selector, as the constructor of pumice::Device describes.
/// Throws a DeviceError that lists the devices if none matches.
PhysicalDevice choose_device(std::string_view selector, std::span<const std::string> disabled);

}  // namespace pumice::vulkan
