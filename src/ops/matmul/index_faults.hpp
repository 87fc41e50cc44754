#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "pumice/buffer.hpp"
#include "vulkan/memory/memory.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::ops {

/// An IndexFaults is the mapped memory in which one device's epilogues record an index that is out
/// of range. Each wait looks there, and throws a BoundsError. See shaders/checked_index.glsl.
class IndexFaults {
public:
    static constexpr std::uint64_t record_words = 4;

    explicit IndexFaults(const Device& device);

    /// Returns the nonzero number by which a shader identifies a subscript. It depends only on the
    /// description, so that the shader's source is the same in every process.
    std::uint32_t add_site(const std::string& description);
    Buffer buffer() const;

private:
    void throw_if_recorded();

    vulkan::MemoryPtr record_;
    std::mutex mutex_;
    std::map<std::uint32_t, std::string> sites_;
    std::optional<vulkan::FaultCheck> fault_check_;
};

}  // namespace pumice::ops
