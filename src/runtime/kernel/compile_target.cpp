#include "runtime/kernel/compile_target.hpp"

#include <cstdint>
#include <map>

#include "vulkan/device/physical_device.hpp"

namespace pumice::runtime {
namespace {

/// Returns the limits on a stage's descriptors, which DeviceInfo does not list.
spirv::DescriptorLimits descriptor_limits_of(const DeviceInfo& device) {
    // Never destroyed, since other threads may be making kernels as the process exits.
    static const auto* const by_index = [] {
        std::map<std::uint32_t, spirv::DescriptorLimits> all;
        for (const vulkan::PhysicalDevice& it : vulkan::physical_devices()) {
            const auto& limits = it.properties.limits;
            all[it.info.index] = {.uniform_buffers = limits.maxPerStageDescriptorUniformBuffers,
                                  .storage_buffers = limits.maxPerStageDescriptorStorageBuffers,
                                  .samplers = limits.maxPerStageDescriptorSamplers,
                                  .sampled_textures = limits.maxPerStageDescriptorSampledImages,
                                  .storage_textures = limits.maxPerStageDescriptorStorageImages};
        }
        return new auto(all);
    }();
    const auto found = by_index->find(device.index);
    return found != by_index->end() ? found->second : spirv::DescriptorLimits{};
}

}  // namespace

compile::Target compile_target_for(const DeviceInfo& device) {
    return {.spirv_version = device.has("VK_VERSION_1_3") ? spirv::version_1_6 : spirv::version_1_5,
            .robust_buffers = device.has("robustBufferAccess2"),
            .robust_images = device.has("robustImageAccess2"),
            .zeroes_workgroup_memory = device.has("shaderZeroInitializeWorkgroupMemory"),
            .integer_dot_product = device.has("shaderIntegerDotProduct"),
            .int8 = device.has("shaderInt8"),
            .varyings_16_bit = device.has("storageInputOutput16"),
            .scalar_layout = device.has("scalarBlockLayout"),
            .descriptors = descriptor_limits_of(device)};
}

}  // namespace pumice::runtime
