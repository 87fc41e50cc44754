#pragma once

#include <functional>
#include <memory>

#include "vulkan/device/api.hpp"
#include "vulkan/device/physical_device.hpp"
#include "vulkan/interop/queue_lock.hpp"

namespace pumice::vulkan {

/// This is the VkDeviceCreateInfo for one queue of PhysicalDevice::queue_family, and for all the
/// features and extensions of PhysicalDevice::features. It owns what it points to.
class DeviceCreateInfo {
public:
    explicit DeviceCreateInfo(const PhysicalDevice& physical);
    DeviceCreateInfo(const DeviceCreateInfo&) = delete;
    DeviceCreateInfo& operator=(const DeviceCreateInfo&) = delete;

    const VkDeviceCreateInfo* get() const { return &info_; }

private:
    std::shared_ptr<const Features> features_;
    float priority_ = 1;
    VkDeviceQueueCreateInfo queue_{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO};
    VkDeviceCreateInfo info_{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
};

/// An AdoptedDevice is a VkDevice that an application has created, and a queue that it lets pumice
/// use. If `device` is null, pumice creates its own.
struct AdoptedDevice {
    VkDevice device = VK_NULL_HANDLE;
    VkQueue queue = VK_NULL_HANDLE;
    std::function<void()> lock_queue{}, unlock_queue{};
};

/// A LogicalDevice is a VkDevice with its function table and the one queue that pumice uses. It
/// owns the VkDevice unless that `is_adopted`.
class LogicalDevice {
public:
    LogicalDevice(const PhysicalDevice& physical, const AdoptedDevice& adopted);
    LogicalDevice(const LogicalDevice&) = delete;
    LogicalDevice& operator=(const LogicalDevice&) = delete;
    ~LogicalDevice();

    const DeviceApi& api() const { return api_; }
    /// Returns what the device was created with. For an adopted one, it is the part that pumice
    /// uses.
    const VkDeviceCreateInfo* create_info() const { return create_info_.get(); }
    bool is_adopted() const { return is_adopted_; }
    VkQueue queue() const { return queue_; }
    QueueLock& queue_lock() { return queue_lock_; }

    /// Makes sure that nothing calls an adopted device again: see interop/released_api.hpp.
    void release() noexcept;

private:
    DeviceCreateInfo create_info_;
    bool is_adopted_;
    DeviceApi api_;
    VkQueue queue_;
    QueueLock queue_lock_;
};

}  // namespace pumice::vulkan
