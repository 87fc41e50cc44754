#pragma once

// The usage flags that operations need of an application's buffers and images, and the errors for
// those that are missing.

#include <string_view>

#include "pumice/interface.hpp"
#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// Returns the flag that a buffer needs for this kind of descriptor.
VkBufferUsageFlagBits buffer_usage_for(ParameterKind kind);

// These throw a BindingError that names the handle, the flag and what it is needed for.
[[noreturn]] void throw_missing_usage(VkBuffer buffer, VkBufferUsageFlagBits flag);
[[noreturn]] void throw_missing_usage(VkImage image, VkImageUsageFlagBits flag);
[[noreturn]] void throw_missing_flag(VkImage image, std::string_view flag, std::string_view action);

/// Throws a BindingError unless an image with this usage can be in the layout.
void check_layout(VkImageLayout layout, VkImageUsageFlags usage);

}  // namespace pumice::vulkan
