#include "runtime/kernel/compile_target.hpp"

#include "vulkan/device/context.hpp"

namespace pumice::runtime {

compile::Target compile_target_for(const Device& target) {
    const DeviceInfo& device = target.info();
    const auto& limits = target.context()->physical().properties.limits;
    return {.spirv_version = device.has("VK_VERSION_1_3") ? spirv::version_1_6 : spirv::version_1_5,
            .robust_buffers = device.has("robustBufferAccess2"),
            .robust_images = device.has("robustImageAccess2"),
            .zeroes_workgroup_memory = device.has("shaderZeroInitializeWorkgroupMemory"),
            .integer_dot_product = device.has("shaderIntegerDotProduct"),
            .int8 = device.has("shaderInt8"),
            .varyings_16_bit = device.has("storageInputOutput16"),
            .scalar_layout = device.has("scalarBlockLayout"),
            .descriptors = {.uniform_buffers = limits.maxPerStageDescriptorUniformBuffers,
                            .storage_buffers = limits.maxPerStageDescriptorStorageBuffers,
                            .samplers = limits.maxPerStageDescriptorSamplers,
                            .sampled_textures = limits.maxPerStageDescriptorSampledImages,
                            .storage_textures = limits.maxPerStageDescriptorStorageImages}};
}

}  // namespace pumice::runtime
