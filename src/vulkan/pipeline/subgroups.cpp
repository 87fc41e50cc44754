#include "vulkan/pipeline/subgroups.hpp"

#include <algorithm>
#include <span>

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/capabilities.hpp"
#include "spirv/passes/drivers/declared_capabilities.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::vulkan {
namespace {

bool uses_subgroups(std::span<const std::uint32_t> code) {
    return std::ranges::any_of(spirv::declared_capabilities(code), [](spv::Capability it) {
        using enum spv::Capability;
        return (it >= GroupNonUniform && it <= GroupNonUniformQuad) || it == SubgroupBallotKHR ||
               it == SubgroupVoteKHR || it == GroupNonUniformRotateKHR ||
               it == GroupNonUniformPartitionedNV || it == QuadControlKHR;
    });
}

void check_subgroup_count(const PhysicalDevice& device, const PipelineSource& source,
                          std::uint32_t size) {
    const std::uint64_t count = divide_up(source.workgroup_threads, size);
    if (count <= device.max_workgroup_subgroups) return;
    throw LimitError(text::cat(source.name, " has a workgroup of ", count, " subgroups of ", size,
                               " threads, but ", device.info.name, " allows ",
                               device.max_workgroup_subgroups,
                               " (maxComputeWorkgroupSubgroups).\n  Use a smaller workgroup, or a "
                               "larger subgroup_size."));
}

/// Serves a device that has several sizes, and does not let a pipeline require one. There, full
/// subgroups have the default size, unless the module is SPIR-V 1.6, which lets the size vary.
SubgroupSetup without_required_size(const DeviceInfo& device, const PipelineSource& source,
                                    spirv::Module& module, bool can_be_full) {
    const std::uint32_t size = device.limits.subgroup_size;
    if (can_be_full) {
        SubgroupSetup setup{.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT};
        if (module.version < spirv::version_1_6) return setup;
        spirv::lower_to_1_5(module);
        setup.code = module.words();
        try {
            spirv::validate(setup.code, source.name);
        } catch (const CompileError&) {
            throw FeatureError(text::cat(source.name, " needs SPIR-V 1.6, in which ", device.name,
                                         " cannot be held to subgroups of ", size,
                                         ".\n  Compile it for Vulkan 1.2."));
        }
        return setup;
    }
    // Vulkan promises no full subgroups for such a workgroup. Letting the size vary makes the
    // SubgroupSize built-in give the size that the driver chose.
    if (source.subgroup_size == 0 && !source.full_subgroups && device.has("subgroupSizeControl"))
        return {.flags = VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT};
    throw FeatureError(text::cat(
        source.name, " uses subgroups, but ", device.name, " cannot be held to subgroups of ", size,
        device.has("computeFullSubgroups")
            ? text::cat(" in this workgroup.\n  Make its x size a multiple of ", size, ".")
            : " without the feature computeFullSubgroups.\n  Update the driver, or choose another "
              "device."));
}

}  // namespace

SubgroupSetup set_up_subgroups(const PhysicalDevice& device, const PipelineSource& source) {
    const bool has_full = device.info.has("computeFullSubgroups");
    std::uint32_t size = source.subgroup_size;
    bool full = source.full_subgroups && has_full;
    if (device.subgroup_size_varies && (source.full_subgroups || uses_subgroups(source.code))) {
        if (size == 0) size = device.info.limits.subgroup_size;
        spirv::Module module(source.code);
        const auto shape = spirv::workgroup_size_of(module, module.entry_points.front()[1]);
        full = has_full && shape[0] % size == 0;
        if (!device.chooses_subgroup_size)
            return without_required_size(device.info, source, module, full);
    }
    SubgroupSetup setup;
    if (full) setup.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (size != 0 && device.chooses_subgroup_size) {
        if (device.subgroup_size_varies) check_subgroup_count(device, source, size);
        setup.required_size = size;
    }
    return setup;
}

}  // namespace pumice::vulkan
