#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "vulkan/memory/pool.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

/// This says whether a new buffer may come to hold device addresses.
enum class HoldsPointers : std::uint8_t {
    no,
    yes,
    /// The buffer is for pumice's own use, and holds data of any type. It is taken to hold pointers
    /// if it is in device memory, and the address of some buffer is in use.
    unknown,
};

/// A WrappedBuffer is an application's VkBuffer, with what it was created with.
struct WrappedBuffer {
    VkBuffer handle = VK_NULL_HANDLE;
    /// The size, rounded down to a multiple of 4.
    std::uint64_t size = 0;
    VkBufferUsageFlags usage = 0;
    /// The device address, or 0 if it has none.
    std::uint64_t address = 0;

    bool operator==(const WrappedBuffer&) const = default;
};

/// A Memory is one VkBuffer, taken from the device's MemoryPool and given back on destruction. Its
/// contents start undefined. A pumice::Buffer is a typed view of a part of one.
///
/// A buffer whose address has been taken outlives its Memory for as long as a pointer leads to it:
/// see pointee_collector.hpp.
///
/// A Memory may instead wrap all of an application's VkBuffer. That is never mapped or freed, and
/// may lack usage flags, so each use checks for the one that it needs.
class Memory final : public TrackedResource {
public:
    /// Throws a LimitError if the size exceeds the device's limit, and a DeviceError if the device
    /// is out of memory.
    static std::shared_ptr<Memory> make(const std::shared_ptr<Context>& context, MemoryKind kind,
                                        std::uint64_t size,
                                        HoldsPointers pointers = HoldsPointers::unknown);
    Memory(std::shared_ptr<Context> context, const PooledMemory& pooled, std::uint64_t size);
    Memory(std::shared_ptr<Context> context, const WrappedBuffer& wrapped);
    /// Makes device memory that has no VkBuffer until the device's DeferredWork calls `allocate`.
    /// `recipe` is for the DeferredWork, which also guards it.
    Memory(std::shared_ptr<Context> context, std::uint64_t size, std::shared_ptr<void> recipe);
    ~Memory() override { destroy_objects(); }

    /// Returns whether the contents have yet to be computed. If so, the caller must `produce` them
    /// before it uses anything of this object but its size and its name.
    bool is_deferred() const { return is_deferred_.load(std::memory_order_acquire); }
    void produce() {
        if (is_deferred()) run_deferred_work();
    }
    /// Records the deferred work that reads this memory. Call it before writing to the memory.
    void before_write();

    // These three are for the DeferredWork.
    std::shared_ptr<void>& recipe() { return recipe_; }
    /// Gives deferred memory its VkBuffer, unless it has one.
    void allocate(HoldsPointers pointers);
    /// Ends `is_deferred`, once the commands that fill the memory are recorded.
    void mark_produced();

    /// Returns the size that was asked for. The VkBuffer extends at least to the next multiple of
    /// 4.
    std::uint64_t size() const { return size_; }
    VkBuffer buffer() const { return pooled_.buffer; }
    VkBufferUsageFlags usage_flags() const { return pooled_.usage_flags; }
    /// Returns whether this Memory wraps that very buffer.
    bool wraps(const WrappedBuffer& wrapped) const;
    /// Throws a BindingError if the buffer lacks the usage flag for this kind of descriptor.
    void require_usage(ParameterKind kind) const;
    /// Returns whether a shader of pumice's can stand in for a transfer command on this buffer.
    bool allows_transfer_shaders() const;
    /// Returns the host's pointer to the contents, or null if transfers must go through staging.
    std::byte* mapped() const { return pooled_.mapped; }
    /// Makes the device's finished writes visible through `mapped`, if the memory is not coherent.
    void invalidate() const;

    /// Returns where the buffer lies in its allocations, for sharing it: see external.hpp.
    std::vector<MemoryLocation> locations() const;
    /// Returns the buffer's device address, and calls TrackedResource::mark_addressable.
    std::uint64_t address();
    /// Returns the device address for a command that declares its use of this buffer.
    std::uint64_t untracked_address() const {
        if (is_wrapped()) require_address();
        return pooled_.address;
    }
    /// Returns a uniform or storage buffer descriptor for a range of bytes, which may be empty.
    Descriptor descriptor(std::uint64_t offset, std::uint64_t size,
                          ParameterKind kind = ParameterKind::storage_buffer) const;

    /// Makes every device address in the contents, now or later, keep its buffer alive.
    void mark_as_holding_pointers();
    bool holds_pointers() const { return holds_pointers_; }

private:
    friend class PointeeCollector;

    void destroy_objects() noexcept override;
    void set_debug_name(const std::string& name) const override;
    void require_usage_for(const ResourceUse& use) const override;
    void require_flag(VkBufferUsageFlagBits flag) const;
    void require_address() const;
    void run_deferred_work();
    void note_pointers(HoldsPointers pointers);

    PooledMemory pooled_;
    std::uint64_t size_;
    /// The device address, or 0 if it has not been asked for.
    std::atomic<std::uint64_t> address_ = 0;
    std::atomic<bool> holds_pointers_ = false;
    std::atomic<bool> is_deferred_ = false;
    std::shared_ptr<void> recipe_;
};

using MemoryPtr = std::shared_ptr<Memory>;

}  // namespace pumice::vulkan
