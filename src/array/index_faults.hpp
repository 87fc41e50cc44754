#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "pumice/buffer.hpp"
#include "vulkan/memory/memory.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::array {

/// An IndexFaults is the mapped memory in which one device's built-in kernels record an index that
/// is out of range. Each wait looks there, and throws a BoundsError. The record is two uvec4. The
/// first has the site's number, the index's low word, the length's low word and the index's high
/// word. Only a kernel with 64-bit indices writes the second, which starts with the length's high
/// word.
class IndexFaults {
public:
    static constexpr std::uint64_t record_words = 8;

    /// A Site is a place that indexes: the two parts of its message, around the index and length.
    struct Site {
        std::string fault, consequence;

        bool operator==(const Site&) const = default;
    };

    explicit IndexFaults(const Device& device);

    /// Returns the nonzero number by which a shader identifies a site. It depends only on the
    /// text, so that the shader's source is the same in every process.
    std::uint32_t add_site(const Site& site);
    Buffer buffer() const;
    vulkan::Memory& memory() const { return *record_; }

private:
    void throw_if_recorded();

    vulkan::MemoryPtr record_;
    std::mutex mutex_;
    std::map<std::uint32_t, Site> sites_;
    std::optional<vulkan::FaultCheck> fault_check_;
};

}  // namespace pumice::array
