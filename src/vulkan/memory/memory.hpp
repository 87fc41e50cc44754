#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "vulkan/memory/pool.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/tracked.hpp"

namespace pumice::vulkan {

/// A buffer from the device's pool, to which it returns. Its contents start undefined.
class Memory : public Tracked {
public:
    using Pointees = std::map<std::string, std::shared_ptr<Memory>>;

    /// A LimitError if no buffer can be this large; a DeviceError if there is no room.
    static std::shared_ptr<Memory> make(const std::shared_ptr<Context>& context, MemoryKind kind,
                                        std::uint64_t size);
    Memory(std::shared_ptr<Context> context, const Block& block, std::uint64_t size);
    ~Memory() override;

    /// As asked for. The buffer goes on at least to the next multiple of 4 bytes.
    std::uint64_t size() const { return size_; }
    VkBuffer buffer() const { return block_.buffer; }
    /// Null for device memory that must be staged.
    std::byte* mapped() const { return block_.mapped; }

    /// Where CUDA sees it. See Loan for using it there.
    std::uint64_t cuda_address() const;
    /// Calls Stream::expose.
    std::uint64_t address();
    /// A part of it, as a uniform or storage buffer. An empty part is allowed.
    Descriptor descriptor(std::uint64_t offset, std::uint64_t size) const;

    /// Keeps alive the memory that the pointer at some place in this one leads to.
    void hold(const std::string& place, std::shared_ptr<Memory> pointee);
    /// The same for pointers that were copied from another, or from another part of this one.
    void hold_pointees_of(Memory& other);

private:
    void label(const std::string& name) const override;

    Block block_;
    std::uint64_t size_;
    std::mutex pointees_mutex_;
    Pointees pointees_;
};

using MemoryPtr = std::shared_ptr<Memory>;

}  // namespace pumice::vulkan
