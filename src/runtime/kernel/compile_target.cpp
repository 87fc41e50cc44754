#include "runtime/kernel/compile_target.hpp"

namespace pumice::runtime {

compile::Target compile_target_for(const DeviceInfo& device) {
    return {.spirv_version = device.has("VK_VERSION_1_3") ? spirv::version_1_6 : spirv::version_1_5,
            .robust_buffers = device.has("robustBufferAccess2"),
            .robust_images = device.has("robustImageAccess2"),
            .zeroes_workgroup_memory = device.has("shaderZeroInitializeWorkgroupMemory")};
}

}  // namespace pumice::runtime
