#pragma once

// Includes VulkanMemoryAllocator, configured to fetch Vulkan's functions as pumice does.

#include "vulkan/device/api.hpp"

#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#pragma GCC visibility push(hidden)
#include <vma/vk_mem_alloc.h>
#pragma GCC visibility pop
