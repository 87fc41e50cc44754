#pragma once

// Makes lavapipe pass for another device. The spy routes Vulkan's calls through here: queries get
// the other device's answers, its quirks are applied, and the work itself runs on lavapipe.

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"

namespace pumice::spy {

constexpr std::uint32_t lavapipe_subgroup_size = 8;

/// A Profile is what a device reports, and how it differs from lavapipe in behaviour.
struct Profile {
    std::string name;
    std::uint32_t vendor = 0;
    VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    std::vector<VkMemoryPropertyFlags> memory_types;

    std::uint32_t subgroup_size = 0, min_subgroup_size = 0, max_subgroup_size = 0;
    std::uint32_t max_workgroup_subgroups = UINT32_MAX;
    bool can_require_subgroup_size = true;

    /// The driver rounds the range of each storage buffer up to a multiple of this.
    std::uint32_t range_alignment = 1;
    std::uint32_t uniform_alignment = 64, max_push_constants = 256, max_framebuffer_size = 16384;
    std::uint64_t max_allocation_size = UINT64_MAX;
    /// If this is not empty, the device lacks shaderStorageImageReadWithoutFormat, and reads these
    /// formats only where the shader declares them.
    std::vector<VkFormat> formats_to_declare{};
    /// This is set for a device with VK_KHR_portability_subset.
    bool is_portability_subset = false;
};

/// These return devices as Mesa's and MoltenVK's sources describe them.
Profile radeon();
Profile radeon_integrated();
Profile intel();
Profile intel_without_shared_cache();
Profile molten_vk();

/// Scales a profile's subgroup sizes so that the default is lavapipe's. Only then can a kernel that
/// depends on the default size give right results, since lavapipe runs no other.
Profile with_runnable_subgroups(Profile profile);

/// A PipelineRequest is what pumice asked of the driver for one compute pipeline.
struct PipelineRequest {
    std::uint32_t required_size = 0;
    VkPipelineShaderStageCreateFlags flags = 0;
    /// The subgroup size that the device would run, taking its narrowest wherever Vulkan allows.
    std::uint32_t runs_with = 0;
    bool uses_subgroups = false;
    /// The spv::ImageFormat of each storage image variable.
    std::vector<std::uint32_t> storage_formats{};
};

/// This fixture lets a test open an imitated device. It skips the test on any driver but lavapipe.
class ImitationTest : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    /// Opens a device that follows the profile. Any that was opened earlier must be closed.
    static Device imitate(const Profile& profile, const DeviceOptions& options = {});

    /// Returns the compute pipelines that were created since `imitate`, in order.
    static std::vector<PipelineRequest> pipelines();
    /// Returns the memory properties of the destination of the latest vkCmdCopyBuffer.
    static std::optional<VkMemoryPropertyFlags> last_copy_destination();
};

/// Returns the imitation's version of a Vulkan function, which is `real` if it needs none.
PFN_vkVoidFunction imitated(std::string_view name, PFN_vkVoidFunction real);

}  // namespace pumice::spy
