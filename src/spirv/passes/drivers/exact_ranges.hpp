#pragma once

// A workaround for drivers that round the range of a storage buffer up to a multiple of 4 bytes, as
// radv does. An array of 8- or 16-bit elements then seems longer than it is, and robust access lets
// a shader reach the bytes that follow it.

#include <cstdint>
#include <map>
#include <span>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// A RangeTable describes the uniform buffer in which the host passes the true ranges. It has one
/// word for each descriptor of the pipeline, and is padded to a multiple of 16 bytes.
struct RangeTable {
    std::uint32_t binding = 0;
    std::uint32_t descriptor_count = 0;
    /// The index of the first descriptor of each binding that holds storage buffers.
    std::map<std::uint32_t, std::uint32_t> first_descriptors{};
};

/// Computes the length of each run-time array from the table. If `guards` is set, an access beyond
/// the length of an array whose range is not whole words also reads zero, or writes nothing. Throws
/// a FeatureError if a length cannot be traced to its buffer.
Words with_exact_ranges(std::span<const std::uint32_t> code, const RangeTable& table, bool guards);

}  // namespace pumice::spirv
