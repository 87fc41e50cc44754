#include "vulkan/memory/pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <exception>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "platform/memory.hpp"
#include "support/checked.hpp"
#include "support/environment.hpp"
#include "support/periodic_task.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/memory/allocator.hpp"
#include "vulkan/memory/export_handles.hpp"
#include "vulkan/memory/free_list.hpp"
#include "vulkan/memory/pointee_collector.hpp"
#include "vulkan/memory/sparse.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {
namespace {

constexpr std::uint64_t staging_limit = 128 * mebibyte;
/// The free list of each host-visible kind of memory holds at most this much.
constexpr std::uint64_t max_free_host_bytes = 256 * mebibyte;
/// Device memory beyond the free list's budget is freed after one to two of these without a use.
constexpr std::chrono::milliseconds idle_interval(1000);

constexpr VkMemoryPropertyFlags host_coherent =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags host_cached = host_coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

constexpr VkExternalMemoryBufferCreateInfo exportable_buffer{
    VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, export_handle_type};
constexpr VkExportMemoryAllocateInfo exportable_memory{
    VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, export_handle_type};

void VKAPI_PTR before_freeing(VmaAllocator /*allocator*/, std::uint32_t /*type*/,
                              VkDeviceMemory memory, VkDeviceSize /*size*/, void* context) {
    if (ExternalApi* external = static_cast<Context*>(context)->external_api().get())
        external->release_import(std::bit_cast<AllocationId>(memory));
}

bool has_memory_type(const PhysicalDevice& device, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties memory{};
    device.api.GetPhysicalDeviceMemoryProperties(device.handle, &memory);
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

/// These are the vkGetDeviceProcAddr of the devices that use `allocate_checked`. That is told only
/// the VkDevice, which may come from an application's loader.
struct DeviceLoaders {
    std::mutex mutex;
    std::map<VkDevice, PFN_vkGetDeviceProcAddr> of;
};

DeviceLoaders& device_loaders() {
    static auto* const all = new DeviceLoaders;  // Other threads may allocate as the process exits.
    return *all;
}

template <class Function>
Function device_function(VkDevice device, const char* name) {
    const std::scoped_lock lock(device_loaders().mutex);
    return reinterpret_cast<Function>(device_loaders().of[device](device, name));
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

/// Returns whether to try one allocation for a buffer past maxMemoryAllocationSize, which Vulkan
/// lets either succeed or fail. NVIDIA's succeed on Linux. Unlike a sparse buffer, one can be
/// shared with CUDA, and is filled a fifth faster.
bool allocates_past_limit(const DeviceInfo& device) { return device.driver.starts_with("NVIDIA"); }

std::span<const VmaAllocation> allocations_of(const PooledMemory& pooled) {
    if (pooled.sparse_parts) return *pooled.sparse_parts;
    return {&pooled.allocation, 1};
}

bool is_on_device(MemoryKind kind) {
    return kind == MemoryKind::device || kind == MemoryKind::image;
}

/// Rounds a size up, so that similar sizes can reuse the same memory. Buffers have four classes for
/// each power of two, and above 64 MiB one for every 2 MiB, which wastes less. Images have sixteen,
/// since tiles are sized to fill a user's budget.
std::uint64_t size_class(MemoryKind kind, std::uint64_t size) {
    std::uint64_t step = size > 64 * mebibyte ? 2 * mebibyte : std::bit_floor(size) / 4;
    if (kind == MemoryKind::image) step = std::bit_floor(size) / 16;
    return round_up(std::max<std::uint64_t>(size, 1), std::max<std::uint64_t>(step, 256));
}

/// Returns the capacities that serve a size. New memory is made with the smallest of them.
MemoryRequest request_for(MemoryKind kind, std::uint64_t size, const PhysicalDevice& device) {
    // Rounding must not take a size past a limit.
    const std::uint64_t limit = size <= device.max_allocation_size
                                    ? device.max_allocation_size
                                    : device.info.limits.max_buffer_size;
    const std::uint64_t capacity = std::max(size, std::min(size_class(kind, size), limit));
    const std::uint64_t largest = is_on_device(kind) ? std::min(size + (size / 4), limit) : 0;
    return {kind, capacity, std::max(capacity, largest)};
}

}  // namespace

MemoryPool::MemoryPool(Context& context, const MemoryOptions& options)
    : context_(&context),
      map_device_memory_(maps_device_memory(context.physical(), options)),
      reads_non_coherent_memory_(
          !has_memory_type(context.physical(), host_cached) &&
          has_memory_type(context.physical(), VK_MEMORY_PROPERTY_HOST_CACHED_BIT)),
      free_lists_(static_cast<std::size_t>(MemoryKind::image), FreeList(max_free_host_bytes)),
      idle_check_(
          std::make_unique<PeriodicTask>(idle_interval, [this] { return free_idle_memory(); })) {
    free_list(MemoryKind::device) =
        FreeList(std::min(context.info().memory / 8,
                          (context.info().kind == DeviceKind::discrete ? 4096 : 512) * mebibyte));
    VmaVulkanFunctions functions{};
    functions.vkGetInstanceProcAddr = context.physical().api.GetInstanceProcAddr;
    functions.vkGetDeviceProcAddr = context.physical().api.GetDeviceProcAddr;
    if (context.info().name.starts_with("llvmpipe")) {
        const std::scoped_lock lock(device_loaders().mutex);
        device_loaders().of[context.api().device] = functions.vkGetDeviceProcAddr;
        functions.vkAllocateMemory = allocate_checked;
    }
    VmaAllocatorCreateInfo info{};
    if (context.info().has("bufferDeviceAddress")) {
        info.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
    }
    info.physicalDevice = context.physical().handle;
    info.device = context.api().device;
    info.preferredLargeHeapBlockSize = 32 * mebibyte;
    info.pVulkanFunctions = &functions;
    info.instance = context.physical().instance;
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

VkResult MemoryPool::create_exportable_pool() {
    VkBufferCreateInfo buffer = buffer_info(MemoryKind::device, 1);
    buffer.pNext = &exportable_buffer;
    const VmaAllocationCreateInfo memory = memory_info(MemoryKind::device, 1);
    VmaPoolCreateInfo info{};
    info.pMemoryAllocateNext = const_cast<VkExportMemoryAllocateInfo*>(&exportable_memory);
    const VkResult result =
        vmaFindMemoryTypeIndexForBufferInfo(allocator_, &buffer, &memory, &info.memoryTypeIndex);
    return result == VK_SUCCESS ? vmaCreatePool(allocator_, &info, &exportable_pool_) : result;
}

MemoryPool::~MemoryPool() { close(); }

void MemoryPool::close() noexcept {
    if (allocator_ == nullptr) return;
    for (FreeList& each : free_lists_) {
        while (!each.empty()) destroy(each.take_oldest());
    }
    vmaDestroyPool(allocator_, exportable_pool_);
    vmaDestroyAllocator(std::exchange(allocator_, nullptr));
}

FreeList& MemoryPool::free_list(MemoryKind kind) {
    return free_lists_[static_cast<std::size_t>(is_on_device(kind) ? MemoryKind::device : kind)];
}

bool MemoryPool::has_memory_to_spare(std::uint64_t more_bytes) const {
    // The other API needs the memory too. Besides, freeing what it has imported calls that API,
    // which from the pool's thread would break a CUDA graph that the program is capturing.
    if (context_->external_api().get() != nullptr) return false;
    const DeviceInfo& device = context_->info();
    // Any device but a discrete one shares its memory with the rest of the system.
    return bytes_ + more_bytes <= device.memory / 8 * (device.kind == DeviceKind::discrete ? 7 : 3);
}

PooledMemory MemoryPool::take(MemoryKind kind, std::uint64_t size) {
    context_->require_unreleased();
    const MemoryRequest request = request_for(kind, size, context_->physical());
    std::optional<PooledMemory> pooled = reuse(request, [this](const PooledMemory& free) {
        return free.kind == MemoryKind::device || context_->stream().done(free.usage.last_use);
    });
    if (!pooled && kind == MemoryKind::staging)
        pooled = make_room_for_staging(request.min_capacity);
    return pooled ? *pooled : create(kind, request.min_capacity);
}

PooledMemory MemoryPool::take_for_image(const VkMemoryRequirements& requirements) {
    const MemoryRequest request =
        request_for(MemoryKind::image, requirements.size, context_->physical());
    const auto is_compatible = [&](const PooledMemory& free) {
        VmaAllocationInfo info{};
        vmaGetAllocationInfo(allocator_, free.allocation, &info);
        return (requirements.memoryTypeBits >> info.memoryType & 1U) != 0 &&
               info.offset % requirements.alignment == 0;
    };
    if (std::optional<PooledMemory> pooled = reuse(request, is_compatible)) return *pooled;

    PooledMemory pooled{.capacity = request.min_capacity, .kind = MemoryKind::image};
    const VkMemoryRequirements rounded{pooled.capacity, requirements.alignment,
                                       requirements.memoryTypeBits};
    VmaAllocationCreateInfo memory{.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
    allocate_with_retry(pooled.capacity, [&] {
        const VkResult result =
            vmaAllocateMemory(allocator_, &rounded, &memory, &pooled.allocation, nullptr);
        // If emptying the pool does not make room, the image may go in the host's memory.
        memory = {.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
        return result;
    });
    count(pooled.kind, pooled.capacity, false);
    return pooled;
}

std::optional<PooledMemory> MemoryPool::reuse(const MemoryRequest& request,
                                              const FreeList::Predicate& is_usable) {
    std::unique_lock lock(mutex_);
    FreeList& list = free_list(request.kind);
    std::optional<PooledMemory> pooled = list.take(request, is_usable);
    if (pooled || !is_on_device(request.kind)) return pooled;
    list.note_miss(request);
    const std::vector<PooledMemory> surplus =
        list.take_surplus(has_memory_to_spare(request.min_capacity));
    lock.unlock();
    for (const PooledMemory& each : surplus) destroy_when_unused(each);
    return {};
}

std::optional<PooledMemory> MemoryPool::make_room_for_staging(std::uint64_t capacity) {
    const FaultCheck::Suppression
        hold;  // A shader's fault must not cut an unrelated transfer short.
    for (FreeList& staging = free_list(MemoryKind::staging);;) {
        std::unique_lock lock(mutex_);
        // If the free list is empty, other threads hold all the staging memory. Each holds only a
        // few chunks, so the limit may be exceeded.
        if (staging_bytes_ + capacity <= staging_limit || staging.empty()) return {};
        PooledMemory pooled = staging.take_oldest();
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

VkBufferCreateInfo MemoryPool::buffer_info(MemoryKind kind, std::uint64_t capacity) const {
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
    // An application may draw from a buffer that it is handed.
    buffer.usage |= VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT;
    if (exportable_pool_ != nullptr) buffer.pNext = &exportable_buffer;
    return buffer;
}

VmaAllocationCreateInfo MemoryPool::memory_info(MemoryKind kind, std::uint64_t capacity) const {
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

PooledMemory MemoryPool::create(MemoryKind kind, std::uint64_t capacity) {
    const VkBufferCreateInfo buffer = buffer_info(kind, capacity);
    const VmaAllocationCreateInfo memory = memory_info(kind, capacity);
    PooledMemory pooled{.capacity = capacity, .kind = kind, .usage_flags = buffer.usage};
    VmaAllocationInfo made{};
    const auto create_in_one_allocation = [&] {
        // The alignment serves any type that a shader reaches by address.
        return vmaCreateBufferWithAlignment(allocator_, &buffer, &memory, 256, &pooled.buffer,
                                            &pooled.allocation, &made);
    };
    bool has_trimmed = false;
    allocate_with_retry(capacity, [&] {
        if (capacity <= context_->physical().max_allocation_size) return create_in_one_allocation();
        const bool is_last_attempt = std::exchange(has_trimmed, true);
        // Without this, failing would take as long as allocating all the memory that is left.
        if (const std::scoped_lock lock(mutex_); bytes_ + capacity > context_->info().memory)
            return VK_ERROR_OUT_OF_DEVICE_MEMORY;
        if (allocates_past_limit(context_->info())) {
            const VkResult result = create_in_one_allocation();
            if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY || !is_last_attempt) return result;
        }
        return create_sparse_buffer(*context_, allocator_, buffer, memory, pooled);
    });
    VkMemoryPropertyFlags properties = 0;
    if (!pooled.sparse_parts)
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

void MemoryPool::invalidate(const PooledMemory& pooled) const {
    if (pooled.kind != MemoryKind::readback) return;
    check(vmaInvalidateAllocation(allocator_, pooled.allocation, 0, VK_WHOLE_SIZE),
          "read from the device");
}

std::vector<MemoryLocation> MemoryPool::locations_of(const PooledMemory& pooled) const {
    std::vector<MemoryLocation> locations;
    for (VmaAllocation allocation : allocations_of(pooled)) {
        VmaAllocationInfo2 info{};
        vmaGetAllocationInfo2(allocator_, allocation, &info);
        locations.push_back(
            {.allocation = std::bit_cast<AllocationId>(info.allocationInfo.deviceMemory),
             .allocation_size = info.blockSize,
             .dedicated = info.dedicatedMemory != VK_FALSE && !pooled.sparse_parts,
             .offset = info.allocationInfo.offset});
    }
    return locations;
}

void MemoryPool::allocate_with_retry(std::uint64_t bytes,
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

void MemoryPool::count(MemoryKind kind, std::uint64_t bytes, bool freed) {
    const std::scoped_lock lock(mutex_);
    if (kind == MemoryKind::snapshot || kind == MemoryKind::readback) return;
    std::uint64_t& total = kind == MemoryKind::staging ? staging_bytes_ : bytes_;
    total = freed ? total - bytes : total + bytes;
    peak_bytes_ = std::max(peak_bytes_, bytes_);
    peak_staging_bytes_ = std::max(peak_staging_bytes_, staging_bytes_);
}

void MemoryPool::give_back(const PooledMemory& pooled) {
    if (pooled.usage.last_use == closing_ticket) return destroy_when_unused(pooled);
    std::unique_lock lock(mutex_);
    FreeList& list = free_list(pooled.kind);
    // Memory beyond the budget is kept only if the idle check is sure to come and free it.
    const bool with_allowance =
        list.needs_allowance_for(pooled) && has_memory_to_spare(0) && idle_check_->schedule();
    const bool added = list.add(pooled, with_allowance);
    const std::vector<PooledMemory> surplus = list.take_surplus(with_allowance);
    lock.unlock();
    if (!added) destroy_when_unused(pooled);
    for (const PooledMemory& each : surplus) destroy_when_unused(each);
}

bool MemoryPool::free_idle_memory() noexcept {
    const std::scoped_lock freeing(freeing_idle_memory_);
    const auto is_unused = [this](const PooledMemory& pooled) {
        try {
            return context_->stream().done(pooled.usage.last_use);
        } catch (const std::exception&) {
            return false;  // The program's next call reports the failure.
        }
    };
    std::unique_lock lock(mutex_);
    FreeList& list = free_list(MemoryKind::device);
    const std::vector<PooledMemory> idle = list.take_idle(is_unused);
    const bool more = list.exceeds_budget() && !context_->stream().lost();
    lock.unlock();
    for (const PooledMemory& each : idle) destroy(each);
    return more;
}

void MemoryPool::stop_freeing_idle_memory() { idle_check_->cancel(); }

void MemoryPool::trim() {
    require_vulkan();  // A forked child must not free its parent's memory.
    context_->stream().collector().collect_now();
    std::vector<PooledMemory> all;
    {
        const std::scoped_lock lock(freeing_idle_memory_, mutex_);
        for (FreeList& each : free_lists_) {
            while (!each.empty()) all.push_back(each.take_oldest());
        }
    }
    for (const PooledMemory& pooled : all) destroy_when_unused(pooled);
    context_->stream().sync();
}

void MemoryPool::destroy(const PooledMemory& pooled) {
    if (pooled.usage.external_work_pending) context_->external_api().get()->try_wait_idle();
    context_->api().DestroyBuffer(context_->api().device, pooled.buffer, nullptr);
    const std::span<const VmaAllocation> allocations = allocations_of(pooled);
    vmaFreeMemoryPages(allocator_, allocations.size(), allocations.data());
    count(pooled.kind, pooled.capacity, true);
}

void MemoryPool::destroy_when_unused(const PooledMemory& pooled) {
    context_->stream().destroy_after(
        pooled.usage.last_use, [pooled](Context& context) { context.pool().destroy(pooled); },
        pooled.capacity);
}

void MemoryPool::add_stats(DeviceStats& stats) {
    const std::scoped_lock lock(mutex_);
    stats.memory = bytes_;
    stats.peak_memory = peak_bytes_;
    stats.peak_staging_memory = peak_staging_bytes_;
}

}  // namespace pumice::vulkan
