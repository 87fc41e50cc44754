// The devices that the tests imitate. The values are those of radv_physical_device.c,
// anv_physical_device.c and i915/anv_device.c in Mesa, and of MVKDevice.mm in MoltenVK.

#include "vulkan/imitation.hpp"

namespace pumice::spy {
namespace {

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags coherent =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags cached =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

}  // namespace

Profile radeon() {
    constexpr VkMemoryPropertyFlags uncached_on_device =
        VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;
    return {.name = "Radeon",
            .vendor = 0x1002,
            .memory_types = {local, coherent, local | coherent, coherent | cached,
                             local | uncached_on_device, coherent | cached | uncached_on_device},
            .subgroup_size = 64,
            .min_subgroup_size = 32,
            .max_subgroup_size = 64,
            .range_alignment = 4};
}

Profile radeon_integrated() {
    Profile profile = radeon();
    profile.name = "RadeonIntegrated";
    profile.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    // Vega has one subgroup size.
    profile.min_subgroup_size = 64;
    profile.can_require_subgroup_size = false;
    return profile;
}

Profile intel() {
    return {.name = "Intel",
            .vendor = 0x8086,
            .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
            .memory_types = {local, local | coherent, local | coherent | cached},
            .subgroup_size = 32,
            .min_subgroup_size = 8,
            .max_subgroup_size = 32,
            .max_workgroup_subgroups = 64,
            .range_alignment = 4,
            .max_push_constants = 128,
            // Which formats have typed reads depends on the generation. These stand for the rest.
            .formats_to_declare = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R16G16B16A16_UNORM,
                                   VK_FORMAT_B8G8R8A8_UNORM}};
}

Profile intel_without_shared_cache() {
    Profile profile = intel();
    profile.name = "IntelWithoutSharedCache";
    profile.memory_types = {local | coherent, local | cached};
    return profile;
}

Profile molten_vk() {
    return {.name = "MoltenVK",
            .vendor = 0x106b,
            .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
            .memory_types = {local, local | coherent | cached},
            .subgroup_size = 32,
            .min_subgroup_size = 4,
            .max_subgroup_size = 32,
            .can_require_subgroup_size = false,
            .range_alignment = 4,
            .is_portability_subset = true};
}

Profile with_runnable_subgroups(Profile profile) {
    const std::uint32_t real = lavapipe_subgroup_size;
    profile.min_subgroup_size =
        profile.min_subgroup_size == profile.subgroup_size ? real : real / 2;
    profile.subgroup_size = profile.max_subgroup_size = real;
    profile.max_workgroup_subgroups = UINT32_MAX;
    return profile;
}

}  // namespace pumice::spy
