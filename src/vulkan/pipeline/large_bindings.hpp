#pragma once

// The host's side of spirv/passes/large_bindings/large_bindings.hpp.
//
// The layers above give a storage buffer its true range, even if no descriptor may have it. A
// dispatch or a draw with such a buffer runs a variant of the pipeline, which reaches the buffer by
// its address. The command still declares its uses, so its barriers are those of descriptors.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "spirv/passes/large_bindings/large_bindings.hpp"
#include "vulkan/memory/memory.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/pipeline/variants.hpp"

namespace pumice::vulkan {

/// Returns the largest range that a shader gets through a descriptor. `queries_length` says whether
/// it uses OpArrayLength, for which NVIDIA's driver takes the range as a signed 32-bit integer.
/// Other drivers are reported to have similar faults.
std::uint64_t max_descriptor_range(const DeviceInfo& device, bool queries_length);

/// This class gives one variant of a pipeline its address table. Any thread may use it.
class LargeBindings {
public:
    /// Rewrites `variant` to reach the buffers at these bindings by address, and appends the slot
    /// of the address table. `robust` says whether the pipeline has robust buffer access.
    LargeBindings(VariantSource& variant, const std::set<std::uint32_t>& bindings, bool robust,
                  const DeviceInfo& device, PipelineNames names);

    /// Cuts the descriptors of the large buffers down to their tails, and appends the address
    /// table. The result must live until the command is recorded. Throws a LimitError if a buffer
    /// has more elements than the shader can index or count.
    MemoryPtr add_to(Arguments& arguments, const std::shared_ptr<Context>& context);

private:
    void check_length(std::uint64_t length, const spirv::LengthLimits& limits,
                      std::size_t descriptor) const;
    /// Returns the memory of the zeros and, after them, the sink. The first call makes it.
    MemoryPtr scratch(const std::shared_ptr<Context>& context);

    spirv::AddressTable table_;
    /// The index of the descriptor of each of the table's buffers.
    std::vector<std::size_t> descriptors_;
    /// The indices of all descriptors through which the code does not reach a whole buffer.
    std::vector<std::size_t> replaced_descriptors_;
    PipelineNames names_;

    std::mutex mutex_;
    MemoryPtr scratch_;
};

}  // namespace pumice::vulkan
