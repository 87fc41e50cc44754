#pragma once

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
#include "vulkan/stream/tracked.hpp"

VK_DEFINE_HANDLE(VmaAllocator)
VK_DEFINE_HANDLE(VmaAllocation)
VK_DEFINE_HANDLE(VmaPool)
struct VmaAllocationCreateInfo;

namespace pumice::vulkan {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

enum class MemoryKind : std::uint8_t {
    /// The device's own. Mapped only where the host shares it.
    device,
    /// Mapped and idle: small values that the host writes once and shaders read.
    constants,
    /// Mapped, cached on the host, and idle. Bounded: asking for more waits for some to come back.
    staging,
    /// Like staging, for results that are held for any length of time. Not bounded.
    snapshot,
};

struct Block {
    VkBuffer buffer = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    std::byte* mapped = nullptr;
    std::uint64_t capacity = 0;
    MemoryKind kind = MemoryKind::device;
    /// Carried from one owner to the next, so that device memory can be handed out again while it
    /// is still in use: the stream orders the new work after the old.
    Usage usage{};
};

/// Keeps freed buffers, by size class, because making one costs from microseconds to milliseconds.
class Pool {
public:
    /// Without `map_device_memory`, transfers go through staging even on unified memory.
    Pool(Context& context, bool map_device_memory);
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    /// The device is idle by now.
    ~Pool();

    Block take(MemoryKind kind, std::uint64_t size);
    void give_back(const Block& block);
    /// Frees all that is pooled, and waits until it is gone.
    void trim();

    /// Where CUDA sees a block of device memory.
    std::uint64_t cuda_address(const Block& block);

    VmaAllocator allocator() const { return allocator_; }
    /// Runs `allocate`, and if memory is short, trims and runs it again. Then counts `bytes` as in
    /// use, until `count_freed`. For allocations that are not Blocks.
    void allocate(std::uint64_t bytes, const std::function<VkResult()>& allocate);
    void count_freed(std::uint64_t bytes);

    void add_stats(DeviceStats& stats);

private:
    struct Idle {
        Block block;
        std::uint64_t age = 0;
    };
    struct Shelf {
        /// By capacity, oldest first.
        std::map<std::uint64_t, std::deque<Idle>> blocks;
        std::uint64_t bytes = 0, count = 0;
    };

    Shelf& shelf(MemoryKind kind) { return shelves_[static_cast<std::size_t>(kind)]; }
    static Block pop(Shelf& shelf, std::uint64_t capacity);
    static Block pop_oldest(Shelf& shelf);
    std::optional<Block> reuse(MemoryKind kind, std::uint64_t capacity);
    std::optional<Block> make_room_for_staging(std::uint64_t capacity);
    VkBufferCreateInfo buffer_info(MemoryKind kind, std::uint64_t capacity) const;
    VmaAllocationCreateInfo memory_info(MemoryKind kind, std::uint64_t capacity) const;
    VkResult make_exportable();
    Block create(MemoryKind kind, std::uint64_t capacity);
    void retrying(std::uint64_t bytes, const std::function<VkResult()>& allocate);
    void count(MemoryKind kind, std::uint64_t bytes, bool freed);
    void destroy(const Block& block);
    void retire(const Block& block);

    Context* context_;
    VmaAllocator allocator_ = nullptr;
    /// Where CUDA may borrow a Buffer, all device blocks come from here, so that none need move.
    VmaPool exportable_ = nullptr;
    bool map_device_memory_;
    std::uint64_t shelf_limit_;

    std::mutex mutex_;
    std::array<Shelf, 4> shelves_;
    std::uint64_t clock_ = 0;
    std::uint64_t bytes_ = 0, peak_bytes_ = 0;
    std::uint64_t staging_bytes_ = 0, peak_staging_bytes_ = 0;
};

}  // namespace pumice::vulkan
