#include "vulkan/memory/sparse.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "vulkan/device/context.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {
namespace {

/// Vulkan guarantees allocations of this size, and it is a multiple of any driver's page.
constexpr std::uint64_t largest_part = 1024 * mebibyte;

/// Binds the memory, and waits, since a queue does not order that before later submissions.
VkResult bind_and_wait(Context& context, VkBuffer buffer,
                       std::span<const VkSparseMemoryBind> binds) {
    const DeviceApi& api = context.api();
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE, 0};
    const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    VkSemaphore bound = VK_NULL_HANDLE;
    VkResult result = api.CreateSemaphore(api.device, &semaphore, nullptr, &bound);
    if (result != VK_SUCCESS) return result;

    const std::uint64_t one = 1;
    VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO};
    values.signalSemaphoreValueCount = 1;
    values.pSignalSemaphoreValues = &one;
    const VkSparseBufferMemoryBindInfo target{buffer, static_cast<std::uint32_t>(binds.size()),
                                              binds.data()};
    const VkBindSparseInfo info{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                .pNext = &values,
                                .bufferBindCount = 1,
                                .pBufferBinds = &target,
                                .signalSemaphoreCount = 1,
                                .pSignalSemaphores = &bound};
    context.stream().with_queue(
        [&](VkQueue queue) { result = api.QueueBindSparse(queue, 1, &info, VK_NULL_HANDLE); });
    if (result == VK_SUCCESS) {
        const VkSemaphoreWaitInfo wait{
            VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &bound, &one};
        result = api.WaitSemaphores(api.device, &wait, UINT64_MAX);
        // Nothing may be destroyed while the queue can still be binding it.
        if (result != VK_SUCCESS)
            context.stream().with_queue([&](VkQueue queue) { api.QueueWaitIdle(queue); });
    }
    api.DestroySemaphore(api.device, bound, nullptr);
    return result;
}

}  // namespace

VkResult create_sparse_buffer(Context& context, VmaAllocator allocator, VkBufferCreateInfo buffer,
                              VmaAllocationCreateInfo memory, PooledMemory& pooled) {
    // Binding may queue behind earlier work. Unlike the wait for it, this one can be interrupted.
    const FaultCheck::Suppression suppression;
    context.stream().sync();

    const DeviceApi& api = context.api();
    buffer.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    VkBuffer handle = VK_NULL_HANDLE;
    VkResult result = api.CreateBuffer(api.device, &buffer, nullptr, &handle);
    if (result != VK_SUCCESS) return result;
    const VkBufferMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                                nullptr, handle};
    VkMemoryRequirements2 whole{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    api.GetBufferMemoryRequirements2(api.device, &query, &whole);

    memory.flags = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    const std::uint64_t size = whole.memoryRequirements.size;
    const std::uint64_t part_size =
        std::min(largest_part, std::bit_floor(context.physical().max_allocation_size));
    std::vector<VmaAllocation> parts;
    std::vector<VkSparseMemoryBind> binds;
    for (std::uint64_t offset = 0; offset < size && result == VK_SUCCESS; offset += part_size) {
        VkMemoryRequirements part = whole.memoryRequirements;
        part.size = std::min(part_size, size - offset);
        VmaAllocationInfo made{};
        result = vmaAllocateMemory(allocator, &part, &memory, &parts.emplace_back(), &made);
        binds.push_back({offset, part.size, made.deviceMemory, made.offset, 0});
    }
    if (result == VK_SUCCESS) result = bind_and_wait(context, handle, binds);
    if (result != VK_SUCCESS) {
        api.DestroyBuffer(api.device, handle, nullptr);
        vmaFreeMemoryPages(allocator, parts.size(), parts.data());
        return result;
    }
    pooled.buffer = handle;
    pooled.sparse_parts = std::make_shared<const std::vector<VmaAllocation>>(std::move(parts));
    return VK_SUCCESS;
}

}  // namespace pumice::vulkan
