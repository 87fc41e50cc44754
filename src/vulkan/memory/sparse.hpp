#pragma once

// Makes a buffer that is larger than one allocation may be, by binding several to it with
// vkQueueBindSparse. Every byte is bound from the start, so commands and shaders use such a buffer
// like any other, with one handle and one range of addresses. The host cannot map it.

#include "vulkan/memory/allocator.hpp"
#include "vulkan/memory/pool.hpp"

namespace pumice::vulkan {

/// Fills in `pooled.buffer` and `pooled.sparse_parts`, or returns the error and leaves nothing
/// allocated. It waits for the device's earlier work, and throws only what that wait throws.
VkResult create_sparse_buffer(Context& context, VmaAllocator allocator, VkBufferCreateInfo buffer,
                              VmaAllocationCreateInfo memory, PooledMemory& pooled);

}  // namespace pumice::vulkan
