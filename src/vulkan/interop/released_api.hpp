#pragma once

// What takes the place of Vulkan once pumice has released an application's device.
//
// Objects of that device may live on, and the application may have destroyed its VkDevice and its
// VkInstance. So every function in the device's tables is replaced, and no path through pumice can
// reach the driver: those that destroy an object do nothing, and all others throw a DeviceError.

#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

constexpr const char* released_message =
    "Cannot use a Device that has been released, or anything that was made on it. Adopt the "
    "VkDevice again, and make new objects.";

void disconnect(InstanceApi& api) noexcept;
void disconnect(DeviceApi& api) noexcept;

}  // namespace pumice::vulkan
