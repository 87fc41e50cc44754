#pragma once

// Makes a compute pipeline run with the subgroup size that it is told.
//
// Some drivers have several sizes. Intel's reports 32, and compiles most shaders for 8 or 16, while
// their SubgroupSize built-in may still read 32. So a shader that uses subgroups is held to one
// size, and any other is left to the driver, which knows best what is fast.

#include <cstdint>
#include <vector>

#include "vulkan/device/physical_device.hpp"
#include "vulkan/pipeline/pipeline.hpp"

namespace pumice::vulkan {

/// A SubgroupSetup holds the settings of a pipeline's shader stage that decide its subgroup size.
struct SubgroupSetup {
    /// The size to require, or 0 to require none.
    std::uint32_t required_size = 0;
    VkPipelineShaderStageCreateFlags flags = 0;
    /// If this is not empty, it replaces the source's code.
    std::vector<std::uint32_t> code{};
};

/// Throws a FeatureError if the device cannot promise the size, and a LimitError if the workgroup
/// would have too many subgroups.
SubgroupSetup set_up_subgroups(const PhysicalDevice& device, const PipelineSource& source);

}  // namespace pumice::vulkan
