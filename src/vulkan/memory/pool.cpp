#include "vulkan/memory/pool.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "platform/memory.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"
#include "vulkan/cuda.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/instance.hpp"
#include "vulkan/memory/allocator.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {
namespace {

constexpr std::uint64_t staging_limit = 128 * mebibyte;
/// Of constants and of snapshots.
constexpr std::uint64_t host_shelf_limit = 256 * mebibyte;
/// Enough for every dispatch in flight to have uniforms of its own.
constexpr std::uint64_t most_blocks = 16384;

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
    if (Cuda* cuda = static_cast<Context*>(context)->cuda_if_open()) cuda->unmap(memory);
}

template <class Function>
Function device_function(VkDevice device, const char* name) {
    return reinterpret_cast<Function>(instance().api.GetDeviceProcAddr(device, name));
}

/// When the system refuses it memory, lavapipe reports success, and keeps the address of a failed
/// `mmap`.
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

/// Four classes to each doubling, so that similar sizes share blocks. Large ones waste less.
std::uint64_t size_class(std::uint64_t size) {
    const std::uint64_t step = size > 64 * mebibyte ? 2 * mebibyte : std::bit_floor(size) / 4;
    return round_up(std::max<std::uint64_t>(size, 1), std::max<std::uint64_t>(step, 256));
}

}  // namespace

Pool::Pool(Context& context, bool map_device_memory)
    : context_(&context),
      map_device_memory_(map_device_memory),
      shelf_limit_(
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
    if (!Cuda::suits(context.info())) return;
    if (const VkResult result = make_exportable(); result != VK_SUCCESS) {
        vmaDestroyAllocator(allocator_);
        fail(result, action);
    }
}

VkResult Pool::make_exportable() {
    VkBufferCreateInfo buffer = buffer_info(MemoryKind::device, 1);
    buffer.pNext = &exportable_buffer;
    const VmaAllocationCreateInfo memory = memory_info(MemoryKind::device, 1);
    VmaPoolCreateInfo info{};
    info.pMemoryAllocateNext = const_cast<VkExportMemoryAllocateInfo*>(&exportable_memory);
    const VkResult result =
        vmaFindMemoryTypeIndexForBufferInfo(allocator_, &buffer, &memory, &info.memoryTypeIndex);
    return result == VK_SUCCESS ? vmaCreatePool(allocator_, &info, &exportable_) : result;
}

Pool::~Pool() {
    for (Shelf& each : shelves_) {
        while (each.count > 0) destroy(pop_oldest(each));
    }
    vmaDestroyPool(allocator_, exportable_);
    vmaDestroyAllocator(allocator_);
}

Block Pool::pop(Shelf& shelf, std::uint64_t capacity) {
    std::deque<Idle>& blocks = shelf.blocks[capacity];
    const Block block = blocks.front().block;
    blocks.pop_front();
    shelf.bytes -= capacity;
    --shelf.count;
    return block;
}

Block Pool::pop_oldest(Shelf& shelf) {
    std::erase_if(shelf.blocks, [](const auto& entry) { return entry.second.empty(); });
    const auto older = [](const auto& a, const auto& b) {
        return a.second.front().age < b.second.front().age;
    };
    return pop(shelf, std::min_element(shelf.blocks.begin(), shelf.blocks.end(), older)->first);
}

Block Pool::take(MemoryKind kind, std::uint64_t size) {
    const std::uint64_t capacity =
        std::max(size, std::min(size_class(size), context_->info().limits.max_buffer_size));
    std::optional<Block> block = reuse(kind, capacity);
    if (!block && kind == MemoryKind::staging) block = make_room_for_staging(capacity);
    return block ? *block : create(kind, capacity);
}

std::optional<Block> Pool::reuse(MemoryKind kind, std::uint64_t capacity) {
    const std::scoped_lock lock(mutex_);
    const auto found = shelf(kind).blocks.find(capacity);
    if (found == shelf(kind).blocks.end() || found->second.empty()) return {};
    const Ticket last_use = found->second.front().block.usage.last_use;
    if (kind != MemoryKind::device && !context_->stream().done(last_use)) return {};
    return pop(shelf(kind), capacity);
}

/// Waits for the oldest blocks and frees them, until one of them will do or another may be made.
std::optional<Block> Pool::make_room_for_staging(std::uint64_t capacity) {
    const FaultCheck::Hold hold;  // A shader's fault must not cut an unrelated transfer short.
    for (Shelf& staging = shelf(MemoryKind::staging);;) {
        std::unique_lock lock(mutex_);
        // With none to wait for, other threads hold it all, a few chunks each.
        if (staging_bytes_ + capacity <= staging_limit || staging.count == 0) return {};
        const Block block = pop_oldest(staging);
        lock.unlock();
        try {
            context_->stream().wait(block.usage.last_use);
        } catch (...) {
            retire(block);
            throw;
        }
        if (block.capacity == capacity) return block;
        destroy(block);
    }
}

VkBufferCreateInfo Pool::buffer_info(MemoryKind kind, std::uint64_t capacity) const {
    VkBufferCreateInfo buffer{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
    buffer.size = capacity;
    buffer.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                   (kind == MemoryKind::constants ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
                                                  : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    if (kind != MemoryKind::device) return buffer;
    buffer.usage |= VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
                    VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
    if (context_->info().has("bufferDeviceAddress")) {
        buffer.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    }
    if (exportable_ != nullptr) buffer.pNext = &exportable_buffer;
    return buffer;
}

VmaAllocationCreateInfo Pool::memory_info(MemoryKind kind, std::uint64_t capacity) const {
    VmaAllocationCreateInfo memory{};
    memory.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT;
    memory.requiredFlags = host_coherent;
    if (kind == MemoryKind::device) {
        memory.flags = map_device_memory_ ? VMA_ALLOCATION_CREATE_MAPPED_BIT : 0;
        memory.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        memory.preferredFlags = map_device_memory_ ? host_cached : 0;
        memory.pool = exportable_;
    } else if (kind == MemoryKind::constants) {
        memory.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    } else {
        memory.preferredFlags = host_cached;
        // On their own, so that the staging limit bounds what is really held.
        if (capacity >= mebibyte) memory.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    }
    return memory;
}

Block Pool::create(MemoryKind kind, std::uint64_t capacity) {
    const VkBufferCreateInfo buffer = buffer_info(kind, capacity);
    const VmaAllocationCreateInfo memory = memory_info(kind, capacity);
    Block block{.capacity = capacity, .kind = kind};
    VmaAllocationInfo made{};
    retrying(capacity, [&] {
        // The alignment serves any type that a shader reaches by address.
        return vmaCreateBufferWithAlignment(allocator_, &buffer, &memory, 256, &block.buffer,
                                            &block.allocation, &made);
    });
    VkMemoryPropertyFlags properties = 0;
    vmaGetAllocationMemoryProperties(allocator_, block.allocation, &properties);
    // Reading memory that the host does not cache is far slower than staging it.
    if (kind != MemoryKind::device || (properties & host_cached) == host_cached) {
        block.mapped = static_cast<std::byte*>(made.pMappedData);
    }
    count(kind, capacity, false);
    return block;
}

std::uint64_t Pool::cuda_address(const Block& block) {
    VmaAllocationInfo2 place{};
    vmaGetAllocationInfo2(allocator_, block.allocation, &place);
    return context_->cuda().map(place.allocationInfo.deviceMemory, place.blockSize,
                                place.dedicatedMemory != VK_FALSE) +
           place.allocationInfo.offset;
}

void Pool::retrying(std::uint64_t bytes, const std::function<VkResult()>& allocate) {
    VkResult result = allocate();
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) {
        const FaultCheck::Hold hold;
        trim();
        result = allocate();
    }
    if (result != VK_SUCCESS) {
        fail(result,
             text::cat("allocate ", text::byte_count(bytes), " on ", context_->info().name));
    }
}

void Pool::allocate(std::uint64_t bytes, const std::function<VkResult()>& allocate) {
    retrying(bytes, allocate);
    count(MemoryKind::device, bytes, false);
}

void Pool::count_freed(std::uint64_t bytes) { count(MemoryKind::device, bytes, true); }

void Pool::count(MemoryKind kind, std::uint64_t bytes, bool freed) {
    const std::scoped_lock lock(mutex_);
    if (kind == MemoryKind::snapshot) return;
    std::uint64_t& total = kind == MemoryKind::staging ? staging_bytes_ : bytes_;
    total = freed ? total - bytes : total + bytes;
    peak_bytes_ = std::max(peak_bytes_, bytes_);
    peak_staging_bytes_ = std::max(peak_staging_bytes_, staging_bytes_);
}

void Pool::give_back(const Block& block) {
    const std::uint64_t limit = block.kind == MemoryKind::device ? shelf_limit_ : host_shelf_limit;
    if (block.capacity > limit) {
        retire(block);
        return;
    }
    std::vector<Block> surplus;
    {
        const std::scoped_lock lock(mutex_);
        Shelf& home = shelf(block.kind);
        home.blocks[block.capacity].push_back({block, clock_++});
        home.bytes += block.capacity;
        ++home.count;
        while (home.bytes > limit || home.count > most_blocks) surplus.push_back(pop_oldest(home));
    }
    for (const Block& each : surplus) retire(each);
}

void Pool::trim() {
    std::vector<Block> blocks;
    {
        const std::scoped_lock lock(mutex_);
        for (Shelf& each : shelves_) {
            while (each.count > 0) blocks.push_back(pop_oldest(each));
        }
    }
    for (const Block& block : blocks) retire(block);
    context_->stream().sync();
}

void Pool::destroy(const Block& block) {
    if (block.usage.returned) context_->cuda_if_open()->drain();
    vmaDestroyBuffer(allocator_, block.buffer, block.allocation);
    count(block.kind, block.capacity, true);
}

void Pool::retire(const Block& block) {
    context_->stream().retire(
        block.usage.last_use, [block](Context& context) { context.pool().destroy(block); },
        block.capacity);
}

void Pool::add_stats(DeviceStats& stats) {
    const std::scoped_lock lock(mutex_);
    stats.memory = bytes_;
    stats.peak_memory = peak_bytes_;
    stats.peak_staging_memory = peak_staging_bytes_;
}

}  // namespace pumice::vulkan
