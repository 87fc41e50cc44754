#include "vulkan/memory/pool.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "platform/memory.hpp"
#include "support/checked.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/instance.hpp"
#include "vulkan/memory/allocator.hpp"
#include "vulkan/memory/pointee_collector.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {
namespace {

constexpr std::uint64_t staging_limit = 128 * mebibyte;
/// The free list of each host-visible kind of memory holds at most this much.
constexpr std::uint64_t max_free_host_bytes = 256 * mebibyte;
/// A free list this long lets every dispatch in flight have a uniform buffer of its own.
constexpr std::uint64_t max_free_buffers = 16384;

constexpr VkMemoryPropertyFlags host_coherent =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags host_cached = host_coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

constexpr VkExternalMemoryBufferCreateInfo exportable_buffer{
    VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
constexpr VkExportMemoryAllocateInfo exportable_memory{
    VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr,
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};

void VKAPI_PTR before_freeing(VmaAllocator /*allocator*/, std::uint32_t /*type*/,
                              VkDeviceMemory memory, VkDeviceSize /*size*/, void* context) {
    if (ExternalApi* external = static_cast<Context*>(context)->external_api().get())
        external->release_import(std::bit_cast<AllocationId>(memory));
}

bool has_memory_type(const PhysicalDevice& device, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties memory{};
    instance().api.GetPhysicalDeviceMemoryProperties(device.handle, &memory);
    return std::ranges::any_of(
        std::span(memory.memoryTypes, memory.memoryTypeCount),
        [&](const VkMemoryType& type) { return (type.propertyFlags & flags) == flags; });
}

/// Returns whether transfers can skip staging. AMD's integrated GPUs, and Intel's that share no
/// cache with the CPU, have coherent device memory only as write-combined, which is far slower to
/// read than to stage.
bool maps_device_memory(const PhysicalDevice& device, const MemoryOptions& options) {
    const DeviceKind kind = device.info.kind;
    return (kind == DeviceKind::cpu || kind == DeviceKind::integrated) && !options.force_staging &&
           !environment_flag("PUMICE_STAGING") &&
           has_memory_type(device, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | host_cached);
}

template <class Function>
Function device_function(VkDevice device, const char* name) {
    return reinterpret_cast<Function>(instance().api.GetDeviceProcAddr(device, name));
}

/// Replaces vkAllocateMemory on lavapipe. When the system refuses it memory, lavapipe reports
/// success and keeps the address of the failed `mmap`, so this maps the memory to find out.
VkResult VKAPI_PTR allocate_checked(VkDevice device, const VkMemoryAllocateInfo* info,
                                    const VkAllocationCallbacks* callbacks,
                                    VkDeviceMemory* memory) {
    VkResult result = device_function<PFN_vkAllocateMemory>(device, "vkAllocateMemory")(
        device, info, callbacks, memory);
    if (result != VK_SUCCESS) return result;
    void* start = nullptr;
    result = device_function<PFN_vkMapMemory>(device, "vkMapMemory")(device, *memory, 0,
                                                                     VK_WHOLE_SIZE, 0, &start);
    if (result == VK_SUCCESS)
        device_function<PFN_vkUnmapMemory>(device, "vkUnmapMemory")(device, *memory);
    if (result == VK_SUCCESS && !platform::is_failed_mapping(start)) return VK_SUCCESS;
    device_function<PFN_vkFreeMemory>(device, "vkFreeMemory")(device, *memory, callbacks);
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

/// Rounds a size up, so that similar sizes can reuse the same buffers. There are four classes for
/// each power of two, and above 64 MiB one for every 2 MiB, which wastes less.
std::uint64_t size_class(std::uint64_t size) {
    const std::uint64_t step = size > 64 * mebibyte ? 2 * mebibyte : std::bit_floor(size) / 4;
    return round_up(std::max<std::uint64_t>(size, 1), std::max<std::uint64_t>(step, 256));
}

}  // namespace

BufferPool::BufferPool(Context& context, const MemoryOptions& options)
    : context_(&context),
      map_device_memory_(maps_device_memory(context.physical(), options)),
      reads_non_coherent_memory_(
          !has_memory_type(context.physical(), host_cached) &&
          has_memory_type(context.physical(), VK_MEMORY_PROPERTY_HOST_CACHED_BIT)),
      max_free_device_bytes_(
          std::min(context.info().memory / 8,
                   (context.info().kind == DeviceKind::discrete ? 4096 : 512) * mebibyte)) {
    VmaVulkanFunctions functions{};
    functions.vkGetInstanceProcAddr = instance().api.GetInstanceProcAddr;
    functions.vkGetDeviceProcAddr = instance().api.GetDeviceProcAddr;
    if (context.info().name.starts_with("llvmpipe")) functions.vkAllocateMemory = allocate_checked;
    VmaAllocatorCreateInfo info{};
    if (context.info().has("bufferDeviceAddress")) {
        info.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
    }
    info.physicalDevice = context.physical().handle;
    info.device = context.api().device;
    info.preferredLargeHeapBlockSize = 32 * mebibyte;
    info.pVulkanFunctions = &functions;
    info.instance = instance().handle;
    info.vulkanApiVersion = VK_API_VERSION_1_2;
    // A CPU driver promises any amount, and the system then kills the process that uses it.
    std::array<VkDeviceSize, VK_MAX_MEMORY_HEAPS> most{};
    most.fill(context.info().memory);
    if (context.info().kind == DeviceKind::cpu) info.pHeapSizeLimit = most.data();
    const VmaDeviceMemoryCallbacks callbacks{nullptr, before_freeing, &context};
    info.pDeviceMemoryCallbacks = &callbacks;
    constexpr std::string_view action = "set up the device's memory";
    check(vmaCreateAllocator(&info, &allocator_), action);
    if (!options.exportable) return;
    if (const VkResult result = create_exportable_pool(); result != VK_SUCCESS) {
        vmaDestroyAllocator(allocator_);
        fail(result, action);
    }
}

VkResult BufferPool::create_exportable_pool() {
    VkBufferCreateInfo buffer = buffer_info(MemoryKind::device, 1);
    buffer.pNext = &exportable_buffer;
    const VmaAllocationCreateInfo memory = memory_info(MemoryKind::device, 1);
    VmaPoolCreateInfo info{};
    info.pMemoryAllocateNext = const_cast<VkExportMemoryAllocateInfo*>(&exportable_memory);
    const VkResult result =
        vmaFindMemoryTypeIndexForBufferInfo(allocator_, &buffer, &memory, &info.memoryTypeIndex);
    return result == VK_SUCCESS ? vmaCreatePool(allocator_, &info, &exportable_pool_) : result;
}

BufferPool::~BufferPool() {
    for (FreeList& each : free_lists_) {
        while (each.count > 0) destroy(pop_oldest(each));
    }
    vmaDestroyPool(allocator_, exportable_pool_);
    vmaDestroyAllocator(allocator_);
}

PooledBuffer BufferPool::pop(FreeList& list, std::uint64_t capacity) {
    std::deque<FreeBuffer>& buffers = list.buffers[capacity];
    const PooledBuffer pooled = buffers.front().pooled;
    buffers.pop_front();
    list.bytes -= capacity;
    --list.count;
    return pooled;
}

PooledBuffer BufferPool::pop_oldest(FreeList& list) {
    std::erase_if(list.buffers, [](const auto& entry) { return entry.second.empty(); });
    const auto older = [](const auto& a, const auto& b) {
        return a.second.front().release_order < b.second.front().release_order;
    };
    return pop(list, std::min_element(list.buffers.begin(), list.buffers.end(), older)->first);
}

PooledBuffer BufferPool::take(MemoryKind kind, std::uint64_t size) {
    const std::uint64_t capacity =
        std::max(size, std::min(size_class(size), context_->info().limits.max_buffer_size));
    std::optional<PooledBuffer> pooled = reuse(kind, capacity);
    if (!pooled && kind == MemoryKind::staging) pooled = make_room_for_staging(capacity);
    return pooled ? *pooled : create(kind, capacity);
}

std::optional<PooledBuffer> BufferPool::reuse(MemoryKind kind, std::uint64_t capacity) {
    const std::scoped_lock lock(mutex_);
    const auto found = free_list(kind).buffers.find(capacity);
    if (found == free_list(kind).buffers.end() || found->second.empty()) return {};
    const Ticket last_use = found->second.front().pooled.usage.last_use;
    if (kind != MemoryKind::device && !context_->stream().done(last_use)) return {};
    return pop(free_list(kind), capacity);
}

std::optional<PooledBuffer> BufferPool::make_room_for_staging(std::uint64_t capacity) {
    const FaultCheck::Suppression
        hold;  // A shader's fault must not cut an unrelated transfer short.
    for (FreeList& staging = free_list(MemoryKind::staging);;) {
        std::unique_lock lock(mutex_);
        // If the free list is empty, other threads hold all the staging memory. Each holds only a
        // few chunks, so the limit may be exceeded.
        if (staging_bytes_ + capacity <= staging_limit || staging.count == 0) return {};
        const PooledBuffer pooled = pop_oldest(staging);
        lock.unlock();
        try {
            context_->stream().wait(pooled.usage.last_use);
        } catch (...) {
            destroy_when_unused(pooled);
            throw;
        }
        if (pooled.capacity == capacity) return pooled;
        destroy(pooled);
    }
}

VkBufferCreateInfo BufferPool::buffer_info(MemoryKind kind, std::uint64_t capacity) const {
    VkBufferCreateInfo buffer{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
    buffer.size = capacity;
    buffer.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                   (kind == MemoryKind::constants ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
                                                  : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    if ((kind == MemoryKind::device || kind == MemoryKind::snapshot) &&
        context_->info().has("bufferDeviceAddress")) {
        buffer.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    }
    if (kind != MemoryKind::device) return buffer;
    buffer.usage |= VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
                    VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
    if (exportable_pool_ != nullptr) buffer.pNext = &exportable_buffer;
    return buffer;
}

VmaAllocationCreateInfo BufferPool::memory_info(MemoryKind kind, std::uint64_t capacity) const {
    VmaAllocationCreateInfo memory{};
    memory.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT;
    memory.requiredFlags = host_coherent;
    if (kind == MemoryKind::device) {
        memory.flags = map_device_memory_ ? VMA_ALLOCATION_CREATE_MAPPED_BIT : 0;
        memory.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        memory.preferredFlags = map_device_memory_ ? host_cached : 0;
        memory.pool = exportable_pool_;
    } else if (kind == MemoryKind::readback) {
        memory.requiredFlags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    } else if (kind == MemoryKind::constants) {
        memory.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    } else {
        memory.preferredFlags = host_cached;
        // With dedicated allocations, the staging limit bounds the memory that is really held.
        if (capacity >= mebibyte) memory.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    }
    return memory;
}

PooledBuffer BufferPool::create(MemoryKind kind, std::uint64_t capacity) {
    const VkBufferCreateInfo buffer = buffer_info(kind, capacity);
    const VmaAllocationCreateInfo memory = memory_info(kind, capacity);
    PooledBuffer pooled{.capacity = capacity, .kind = kind};
    VmaAllocationInfo made{};
    allocate_with_retry(capacity, [&] {
        // The alignment serves any type that a shader reaches by address.
        return vmaCreateBufferWithAlignment(allocator_, &buffer, &memory, 256, &pooled.buffer,
                                            &pooled.allocation, &made);
    });
    VkMemoryPropertyFlags properties = 0;
    vmaGetAllocationMemoryProperties(allocator_, pooled.allocation, &properties);
    // Reading memory that the host does not cache is far slower than staging it.
    if (kind != MemoryKind::device || (properties & host_cached) == host_cached) {
        pooled.mapped = static_cast<std::byte*>(made.pMappedData);
    }
    if ((buffer.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0) {
        const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                             pooled.buffer};
        pooled.address = context_->api().GetBufferDeviceAddress(context_->api().device, &info);
    }
    count(kind, capacity, false);
    return pooled;
}

void BufferPool::invalidate(const PooledBuffer& pooled) const {
    if (pooled.kind != MemoryKind::readback) return;
    check(vmaInvalidateAllocation(allocator_, pooled.allocation, 0, VK_WHOLE_SIZE),
          "read from the device");
}

MemoryLocation BufferPool::location_of(const PooledBuffer& pooled) const {
    VmaAllocationInfo2 info{};
    vmaGetAllocationInfo2(allocator_, pooled.allocation, &info);
    return {.allocation = std::bit_cast<AllocationId>(info.allocationInfo.deviceMemory),
            .allocation_size = info.blockSize,
            .dedicated = info.dedicatedMemory != VK_FALSE,
            .offset = info.allocationInfo.offset};
}

void BufferPool::allocate_with_retry(std::uint64_t bytes,
                                     const std::function<VkResult()>& allocate) {
    VkResult result = allocate();
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) {
        const FaultCheck::Suppression hold;
        trim();
        result = allocate();
    }
    if (result != VK_SUCCESS) {
        fail(result,
             text::cat("allocate ", text::byte_count(bytes), " on ", context_->info().name));
    }
}

void BufferPool::allocate(std::uint64_t bytes, const std::function<VkResult()>& allocate) {
    allocate_with_retry(bytes, allocate);
    count(MemoryKind::device, bytes, false);
}

void BufferPool::count_freed(std::uint64_t bytes) { count(MemoryKind::device, bytes, true); }

void BufferPool::count(MemoryKind kind, std::uint64_t bytes, bool freed) {
    const std::scoped_lock lock(mutex_);
    if (kind == MemoryKind::snapshot || kind == MemoryKind::readback) return;
    std::uint64_t& total = kind == MemoryKind::staging ? staging_bytes_ : bytes_;
    total = freed ? total - bytes : total + bytes;
    peak_bytes_ = std::max(peak_bytes_, bytes_);
    peak_staging_bytes_ = std::max(peak_staging_bytes_, staging_bytes_);
}

void BufferPool::give_back(const PooledBuffer& pooled) {
    const std::uint64_t limit =
        pooled.kind == MemoryKind::device ? max_free_device_bytes_ : max_free_host_bytes;
    if (pooled.capacity > limit) {
        destroy_when_unused(pooled);
        return;
    }
    std::vector<PooledBuffer> surplus;
    {
        const std::scoped_lock lock(mutex_);
        FreeList& list = free_list(pooled.kind);
        list.buffers[pooled.capacity].push_back({pooled, release_count_++});
        list.bytes += pooled.capacity;
        ++list.count;
        while (list.bytes > limit || list.count > max_free_buffers)
            surplus.push_back(pop_oldest(list));
    }
    for (const PooledBuffer& each : surplus) destroy_when_unused(each);
}

void BufferPool::trim() {
    context_->stream().collector().collect_now();
    std::vector<PooledBuffer> buffers;
    {
        const std::scoped_lock lock(mutex_);
        for (FreeList& each : free_lists_) {
            while (each.count > 0) buffers.push_back(pop_oldest(each));
        }
    }
    for (const PooledBuffer& pooled : buffers) destroy_when_unused(pooled);
    context_->stream().sync();
}

void BufferPool::destroy(const PooledBuffer& pooled) {
    if (pooled.usage.external_work_pending) context_->external_api().get()->try_wait_idle();
    vmaDestroyBuffer(allocator_, pooled.buffer, pooled.allocation);
    count(pooled.kind, pooled.capacity, true);
}

void BufferPool::destroy_when_unused(const PooledBuffer& pooled) {
    context_->stream().destroy_after(
        pooled.usage.last_use, [pooled](Context& context) { context.pool().destroy(pooled); },
        pooled.capacity);
}

void BufferPool::add_stats(DeviceStats& stats) {
    const std::scoped_lock lock(mutex_);
    stats.memory = bytes_;
    stats.peak_memory = peak_bytes_;
    stats.peak_staging_memory = peak_staging_bytes_;
}

}  // namespace pumice::vulkan
