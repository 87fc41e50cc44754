#pragma once

#include "vulkan/device/api.hpp"
#include "vulkan/device/physical_device.hpp"

namespace pumice::vulkan {

/// A LogicalDevice owns a VkDevice and its function table. The device has one queue, and all the
/// features and extensions of PhysicalDevice::features are enabled.
class LogicalDevice {
public:
    explicit LogicalDevice(const PhysicalDevice& physical);
    LogicalDevice(const LogicalDevice&) = delete;
    LogicalDevice& operator=(const LogicalDevice&) = delete;
    ~LogicalDevice();

    const DeviceApi& api() const { return api_; }

private:
    DeviceApi api_;
};

}  // namespace pumice::vulkan
