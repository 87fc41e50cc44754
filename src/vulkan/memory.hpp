#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "vulkan/descriptors.hpp"
#include "vulkan/pool.hpp"
#include "vulkan/tracked.hpp"

namespace pumice::vulkan {

/// A buffer from the device's pool, to which it returns. Its contents start undefined.
class Memory : public Tracked {
public:
    /// A LimitError if no buffer can be this large; a DeviceError if there is no room.
    static std::shared_ptr<Memory> make(const std::shared_ptr<Context>& context, MemoryKind kind,
                                        std::uint64_t size);
    Memory(std::shared_ptr<Context> context, const Block& block, std::uint64_t size);
    ~Memory() override;

    /// As asked for. The buffer goes on at least to the next multiple of 256 bytes.
    std::uint64_t size() const { return size_; }
    VkBuffer buffer() const { return block_.buffer; }
    /// Null for device memory that must be staged.
    std::byte* mapped() const { return block_.mapped; }

    /// Calls Stream::expose.
    std::uint64_t address();
    /// A part of it, as a uniform or storage buffer. An empty part is allowed.
    Descriptor descriptor(std::uint64_t offset, std::uint64_t size) const;

private:
    Block block_;
    std::uint64_t size_;
};

using MemoryPtr = std::shared_ptr<Memory>;

}  // namespace pumice::vulkan
