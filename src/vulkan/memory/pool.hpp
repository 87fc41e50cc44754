#pragma once

// Allocates a device's buffers, and the memory of its images, through VulkanMemoryAllocator, and
// recycles them.
//
// Allocating takes from microseconds to milliseconds, so released memory goes on a free list, to be
// handed out again for any size that it exceeds by at most a quarter. Device memory is reused at
// once, even while batches still use it: its Usage goes with it, so that the new owner's commands
// are ordered after the old owner's. A buffer of another kind is reused only when its last batch
// has finished. free_list.hpp says how much is kept.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/memory/external.hpp"
#include "vulkan/stream/tracked_resource.hpp"

VK_DEFINE_HANDLE(VmaAllocator)
VK_DEFINE_HANDLE(VmaAllocation)
VK_DEFINE_HANDLE(VmaPool)
struct VmaAllocationCreateInfo;

namespace pumice {
class PeriodicTask;
}  // namespace pumice

namespace pumice::vulkan {

class FreeList;
struct MemoryRequest;

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

/// A MemoryKind says what memory is for, which decides its type and a buffer's usage flags. All
/// kinds but `device` and `image` are mapped, and are not in use by the device when they are handed
/// out.
enum class MemoryKind : std::uint8_t {
    /// Device-local memory. It is mapped only on devices with unified memory that the host caches.
    device,
    /// Small uniform buffers, which the host writes once and shaders read.
    constants,
    /// Host-cached memory for transfers. The total is limited, so an allocation may wait for
    /// earlier transfers to finish.
    staging,
    /// Host-cached memory for results that may be held for any length of time. It has no limit.
    snapshot,
    /// Host-cached memory that is not coherent. The host only reads it, after Memory::invalidate.
    /// Ask for it through MemoryPool::kind_for_reading.
    readback,
    /// Device-local memory with no buffer, to which its owner binds an image.
    image,
};

/// These options are fixed when a device is opened, and say how its device memory is allocated.
struct MemoryOptions {
    /// Makes transfers go through staging buffers even on a device with unified memory.
    bool force_staging = false;
    /// Makes every buffer of MemoryKind::device exportable, so that none has to move when it is
    /// shared with another API. It requires `can_export_memory`.
    bool exportable = false;
};

/// A PooledMemory is an allocation, with the VkBuffer that is bound to it unless it is for an
/// image. It is a plain record: Memory and Image are the owning classes.
struct PooledMemory {
    VkBuffer buffer = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    std::byte* mapped = nullptr;
    std::uint64_t capacity = 0;
    MemoryKind kind = MemoryKind::device;
    /// This says how previous owners used the memory.
    Usage usage{};
    /// The device address of a buffer of device or snapshot memory, if the device has addresses.
    std::uint64_t address = 0;
    /// A buffer that is too large for one allocation has these, in order, in place of `allocation`.
    std::shared_ptr<const std::vector<VmaAllocation>> sparse_parts{};
    VkBufferUsageFlags usage_flags = 0;
};

class MemoryPool {
public:
    MemoryPool(Context& context, const MemoryOptions& options);
    MemoryPool(const MemoryPool&) = delete;
    MemoryPool& operator=(const MemoryPool&) = delete;
    /// The device must be idle.
    ~MemoryPool();

    /// Returns a recycled or new buffer of at least `size` bytes.
    PooledMemory take(MemoryKind kind, std::uint64_t size);
    /// Returns recycled or new memory for an image. Its Usage says whether the device may still be
    /// using it through an earlier image.
    PooledMemory take_for_image(const VkMemoryRequirements& requirements);
    /// Puts memory on its free list. If that grows too large, its oldest memory is freed. Memory
    /// whose last use is the `closing_ticket` is not recycled.
    void give_back(const PooledMemory& pooled);
    /// Empties the free lists, and waits for the device so that the memory is freed.
    void trim();
    /// Stops the thread that frees idle memory, before the device closes or the process exits.
    void stop_freeing_idle_memory();
    /// Frees all memory, which must have been given back and be idle. A second call does nothing.
    void close() noexcept;

    /// Returns the kind of memory for a copy that the host will read: `usual`, unless the device
    /// has cached memory only without coherence, as Intel's do that share no cache with the CPU.
    MemoryKind kind_for_reading(MemoryKind usual) const {
        return reads_non_coherent_memory_ ? MemoryKind::readback : usual;
    }
    void invalidate(const PooledMemory& pooled) const;

    /// Returns the allocations that back a buffer, in order. Only a sparse one has several.
    std::vector<MemoryLocation> locations_of(const PooledMemory& pooled) const;

    VmaAllocator allocator() const { return allocator_; }

    void add_stats(DeviceStats& stats);

private:
    FreeList& free_list(MemoryKind kind);
    /// Returns whether the free list of device memory may exceed its budget once `more_bytes` have
    /// been allocated. The caller holds the lock.
    bool has_memory_to_spare(std::uint64_t more_bytes) const;
    /// Returns free memory that serves the request. If there is none, makes room for new memory.
    std::optional<PooledMemory> reuse(const MemoryRequest& request,
                                      const std::function<bool(const PooledMemory&)>& is_usable);
    /// Frees idle memory beyond the budget, and returns whether some is left to free later.
    bool free_idle_memory() noexcept;
    /// Waits for the oldest staging buffers and destroys them, until one has this capacity, which
    /// is then returned, or until a new one fits within the limit.
    std::optional<PooledMemory> make_room_for_staging(std::uint64_t capacity);
    VkBufferCreateInfo buffer_info(MemoryKind kind, std::uint64_t capacity) const;
    VmaAllocationCreateInfo memory_info(MemoryKind kind, std::uint64_t capacity) const;
    VkResult create_exportable_pool();
    PooledMemory create(MemoryKind kind, std::uint64_t capacity);
    /// Calls `allocate`. If memory is short, trims the pool and calls it again.
    void allocate_with_retry(std::uint64_t bytes, const std::function<VkResult()>& allocate);
    void count(MemoryKind kind, std::uint64_t bytes, bool freed);
    void destroy(const PooledMemory& pooled);
    void destroy_when_unused(const PooledMemory& pooled);

    Context* context_;
    VmaAllocator allocator_ = nullptr;
    /// With MemoryOptions::exportable, all device buffers come from this pool. Otherwise it is
    /// null.
    VmaPool exportable_pool_ = nullptr;
    bool map_device_memory_;
    bool reads_non_coherent_memory_;

    std::mutex mutex_;
    /// There is a list for each MemoryKind, except that `image` shares that of `device`.
    std::vector<FreeList> free_lists_;
    std::uint64_t bytes_ = 0, peak_bytes_ = 0;
    std::uint64_t staging_bytes_ = 0, peak_staging_bytes_ = 0;

    /// This is held while idle memory is being freed, so that `trim` can wait for that.
    std::mutex freeing_idle_memory_;
    std::unique_ptr<PeriodicTask> idle_check_;
};

}  // namespace pumice::vulkan
