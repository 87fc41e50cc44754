#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "vulkan/memory/pool.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

/// A Memory is one VkBuffer, taken from the device's BufferPool and given back on destruction. Its
/// contents start undefined. A pumice::Buffer is a typed view of a part of one.
class Memory : public TrackedResource {
public:
    /// This maps the place of each pointer stored in a buffer to the buffer that it points into.
    using Pointees = std::map<std::string, std::shared_ptr<Memory>>;

    /// Throws a LimitError if the size exceeds the device's limit, and a DeviceError if the device
    /// is out of memory.
    static std::shared_ptr<Memory> make(const std::shared_ptr<Context>& context, MemoryKind kind,
                                        std::uint64_t size);
    Memory(std::shared_ptr<Context> context, const PooledBuffer& pooled, std::uint64_t size);
    ~Memory() override;

    /// Returns the size that was asked for. The VkBuffer extends at least to the next multiple of
    /// 4.
    std::uint64_t size() const { return size_; }
    VkBuffer buffer() const { return pooled_.buffer; }
    /// Returns the host's pointer to the contents, or null if transfers must go through staging.
    std::byte* mapped() const { return pooled_.mapped; }

    /// Returns where the buffer lies in its allocation, for sharing it: see external.hpp.
    MemoryLocation location() const;
    /// Returns the buffer's device address, and calls TrackedResource::mark_addressable.
    std::uint64_t address();
    /// Returns a uniform or storage buffer descriptor for a range of bytes, which may be empty.
    Descriptor descriptor(std::uint64_t offset, std::uint64_t size) const;

    /// Keeps `pointee` alive, because this buffer stores a pointer to it. `place` identifies that
    /// pointer, and replaces whatever was held for the same place.
    void retain_pointee(const std::string& place, std::shared_ptr<Memory> pointee);
    /// Keeps alive all that `other` points to, after bytes were copied from it. `other` may be this
    /// buffer.
    void retain_pointees_of(Memory& other);

private:
    void set_debug_name(const std::string& name) const override;

    PooledBuffer pooled_;
    std::uint64_t size_;
    std::mutex pointees_mutex_;
    Pointees pointees_;
};

using MemoryPtr = std::shared_ptr<Memory>;

}  // namespace pumice::vulkan
