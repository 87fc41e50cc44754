#pragma once

// Allocates a device's buffers through VulkanMemoryAllocator, and recycles them.
//
// Creating a buffer takes from microseconds to milliseconds, so a released one goes on a free list,
// by kind and size class, to be handed out again. Device memory is reused at once, even while
// batches still use it: its Usage goes with it, so the stream orders the new owner's commands after
// the old owner's. A buffer of another kind is reused only when its last batch has finished.

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/memory/external.hpp"
#include "vulkan/stream/tracked_resource.hpp"

VK_DEFINE_HANDLE(VmaAllocator)
VK_DEFINE_HANDLE(VmaAllocation)
VK_DEFINE_HANDLE(VmaPool)
struct VmaAllocationCreateInfo;

namespace pumice::vulkan {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

/// A MemoryKind says what a buffer is for, which decides its memory type and usage flags. All kinds
/// but `device` are mapped, and are not in use by the device when they are handed out.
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
    /// Ask for it through BufferPool::kind_for_reading.
    readback,
};

/// These options are fixed when a device is opened, and say how its device memory is allocated.
struct MemoryOptions {
    /// Makes transfers go through staging buffers even on a device with unified memory.
    bool force_staging = false;
    /// Makes every buffer of MemoryKind::device exportable, so that none has to move when it is
    /// shared with another API. It requires `can_export_memory`.
    bool exportable = false;
};

/// A PooledBuffer is a VkBuffer with its memory. It is a plain record: Memory is the owning class.
struct PooledBuffer {
    VkBuffer buffer = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    std::byte* mapped = nullptr;
    std::uint64_t capacity = 0;
    MemoryKind kind = MemoryKind::device;
    /// This says how previous owners used the buffer.
    Usage usage{};
    /// The device address of a buffer of device or snapshot memory, if the device has addresses.
    std::uint64_t address = 0;
};

class BufferPool {
public:
    BufferPool(Context& context, const MemoryOptions& options);
    BufferPool(const BufferPool&) = delete;
    BufferPool& operator=(const BufferPool&) = delete;
    /// The device must be idle.
    ~BufferPool();

    /// Returns a recycled or new buffer of at least `size` bytes.
    PooledBuffer take(MemoryKind kind, std::uint64_t size);
    /// Puts a buffer on its free list. If that grows too large, its oldest buffers are destroyed.
    void give_back(const PooledBuffer& pooled);
    /// Destroys every buffer on the free lists, and waits for the device so that the memory is
    /// freed.
    void trim();

    /// Returns the kind of memory for a copy that the host will read: `usual`, unless the device
    /// has cached memory only without coherence, as Intel's do that share no cache with the CPU.
    MemoryKind kind_for_reading(MemoryKind usual) const {
        return reads_non_coherent_memory_ ? MemoryKind::readback : usual;
    }
    void invalidate(const PooledBuffer& pooled) const;

    MemoryLocation location_of(const PooledBuffer& pooled) const;

    VmaAllocator allocator() const { return allocator_; }
    /// Makes an allocation that is not pooled, such as an image, by calling `allocate`. If memory
    /// is short, trims the pool and tries again. `bytes` counts as in use until `count_freed`.
    void allocate(std::uint64_t bytes, const std::function<VkResult()>& allocate);
    void count_freed(std::uint64_t bytes);

    void add_stats(DeviceStats& stats);

private:
    struct FreeBuffer {
        PooledBuffer pooled;
        /// The value of `release_count_` when the buffer was given back.
        std::uint64_t release_order = 0;
    };
    struct FreeList {
        /// The free buffers of each capacity, oldest first.
        std::map<std::uint64_t, std::deque<FreeBuffer>> buffers;
        std::uint64_t bytes = 0, count = 0;
    };

    FreeList& free_list(MemoryKind kind) { return free_lists_[static_cast<std::size_t>(kind)]; }
    static PooledBuffer pop(FreeList& list, std::uint64_t capacity);
    static PooledBuffer pop_oldest(FreeList& list);
    std::optional<PooledBuffer> reuse(MemoryKind kind, std::uint64_t capacity);
    /// Waits for the oldest staging buffers and destroys them, until one has this capacity, which
    /// is then returned, or until a new one fits within the limit.
    std::optional<PooledBuffer> make_room_for_staging(std::uint64_t capacity);
    VkBufferCreateInfo buffer_info(MemoryKind kind, std::uint64_t capacity) const;
    VmaAllocationCreateInfo memory_info(MemoryKind kind, std::uint64_t capacity) const;
    VkResult create_exportable_pool();
    PooledBuffer create(MemoryKind kind, std::uint64_t capacity);
    void allocate_with_retry(std::uint64_t bytes, const std::function<VkResult()>& allocate);
    void count(MemoryKind kind, std::uint64_t bytes, bool freed);
    void destroy(const PooledBuffer& pooled);
    void destroy_when_unused(const PooledBuffer& pooled);

    Context* context_;
    VmaAllocator allocator_ = nullptr;
    /// With MemoryOptions::exportable, all device buffers come from this pool. Otherwise it is
    /// null.
    VmaPool exportable_pool_ = nullptr;
    bool map_device_memory_;
    bool reads_non_coherent_memory_;
    std::uint64_t max_free_device_bytes_;

    std::mutex mutex_;
    std::array<FreeList, 5> free_lists_;
    std::uint64_t release_count_ = 0;
    std::uint64_t bytes_ = 0, peak_bytes_ = 0;
    std::uint64_t staging_bytes_ = 0, peak_staging_bytes_ = 0;
};

}  // namespace pumice::vulkan
