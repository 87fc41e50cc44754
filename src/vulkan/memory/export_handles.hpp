#pragma once

// The kind of handle by which this system's drivers export memory.

#include "platform/process.hpp"
#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

inline constexpr const char* export_extension =
    platform::exports_win32_handles ? "VK_KHR_external_memory_win32" : "VK_KHR_external_memory_fd";

inline constexpr VkExternalMemoryHandleTypeFlagBits export_handle_type =
    platform::exports_win32_handles ? VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT
                                    : VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

}  // namespace pumice::vulkan
