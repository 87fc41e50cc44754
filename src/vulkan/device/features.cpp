#include "vulkan/device/features.hpp"

#include <vulkan/vulkan_beta.h>

#include <algorithm>
#include <cstring>

#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::vulkan {
namespace {

/// A FeatureStruct describes one of Vulkan's feature structs, which are a header followed by
/// VkBool32 members. Its lists are separated by spaces. registry.py generates these rows.
struct FeatureStruct {
    VkStructureType type;
    std::size_t size;
    std::uint32_t first_version, last_version;
    /// The extensions that provide the struct. The list is empty for a core struct.
    std::string_view extensions;
    /// The names of the members in order, with "-" for a feature that is never enabled.
    std::string_view members;
};

/// A RequirementRow is a FeatureRequirement as registry.py generates it, with `any_of` separated by
/// spaces.
struct RequirementRow {
    std::uint32_t capability;
    std::string_view name;
    std::string_view any_of;
};

#include "registry.inc"

template <class Names>
bool contains(const Names& names, std::string_view name) {
    return std::find(std::begin(names), std::end(names), name) != std::end(names);
}

constexpr std::string_view portability_subset = "VK_KHR_portability_subset";

/// Vulkan allows the first of each pair to be enabled only together with the second.
constexpr std::pair<std::string_view, std::string_view> prerequisites[] = {
    {"VK_NV_cooperative_matrix2", "VK_KHR_cooperative_matrix"},
    {"VK_EXT_shader_atomic_float2", "VK_EXT_shader_atomic_float"},
    {"robustBufferAccess2", "robustBufferAccess"},
};

/// Returns the names of what shaders may use according to the device's properties, as opposed to
/// its features: Vulkan versions, subgroup operations and float controls.
std::vector<std::string> property_names(const InstanceApi& api, VkPhysicalDevice device,
                                        std::uint32_t version) {
    VkPhysicalDeviceVulkan12Properties floats{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceSubgroupProperties subgroups{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, &floats};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
    api.GetPhysicalDeviceProperties2(device, &all);

    std::vector<std::string> names;
    for (std::uint32_t minor = 0; minor <= VK_API_VERSION_MINOR(version); ++minor) {
        names.push_back(text::cat("VK_VERSION_1_", minor));
    }
    std::uint32_t mask = 1;
    for (const char* name :
         {"BASIC_BIT", "VOTE_BIT", "ARITHMETIC_BIT", "BALLOT_BIT", "SHUFFLE_BIT",
          "SHUFFLE_RELATIVE_BIT", "CLUSTERED_BIT", "QUAD_BIT", "PARTITIONED_BIT_NV"}) {
        if ((subgroups.supportedOperations & mask) != 0) {
            names.push_back(text::cat("VK_SUBGROUP_FEATURE_", name));
        }
        mask <<= 1U;
    }
#define PUMICE_CONTROL(name) \
    if (floats.name != VK_FALSE) names.emplace_back(#name);
#define PUMICE_CONTROLS(kind)             \
    PUMICE_CONTROL(shader##kind##Float16) \
    PUMICE_CONTROL(shader##kind##Float32) PUMICE_CONTROL(shader##kind##Float64)
    PUMICE_CONTROLS(SignedZeroInfNanPreserve)
    PUMICE_CONTROLS(DenormPreserve)
    PUMICE_CONTROLS(DenormFlushToZero)
    PUMICE_CONTROLS(RoundingModeRTE)
    PUMICE_CONTROLS(RoundingModeRTZ)
#undef PUMICE_CONTROLS
#undef PUMICE_CONTROL
    return names;
}

/// Throws if `disabled` has a name that pumice does not know. A feature that this device lacks is
/// accepted, so that one list serves every machine.
void check_known(std::span<const std::string> disabled, std::vector<std::string> known) {
    known.insert(known.end(), {"barriers", "pacing"});
    for (const FeatureStruct& entry : feature_structs) {
        for (std::string& name : text::split(entry.members, " ")) known.push_back(std::move(name));
    }
    for (const RequirementRow& row : capability_needs) {
        for (std::string& name : text::split(row.any_of, " ")) known.push_back(std::move(name));
    }
    known.insert(known.end(), std::begin(wanted_extensions), std::end(wanted_extensions));
    for (const std::string& name : disabled) {
        if (name.empty() || contains(known, name)) continue;
        throw DeviceError(text::cat("Cannot disable '", name,
                                    "': pumice turns on no feature of that name.",
                                    text::suggestion(name, known), " See `pumice devices`."));
    }
}

FeatureRequirement need_of(const RequirementRow& row) {
    return {row.name, text::split(row.any_of, " ")};
}

/// Adds the names of the members that are set in a feature struct, whose flags start at `flags`.
void add_enabled(const FeatureStruct& entry, const void* flags, std::vector<std::string>& names) {
    const auto* flag = static_cast<const VkBool32*>(flags);
    for (std::string& name : text::split(entry.members, " ")) {
        if (*flag++ != VK_FALSE && name != "-") names.push_back(std::move(name));
    }
}

}  // namespace

std::vector<std::string> enabled_by(const VkDeviceCreateInfo& info) {
    std::vector<std::string> names(info.ppEnabledExtensionNames,
                                   info.ppEnabledExtensionNames + info.enabledExtensionCount);
    const auto add = [&](VkStructureType type, const void* flags) {
        for (const std::span<const FeatureStruct> table :
             {std::span<const FeatureStruct>(feature_structs), {single_feature_structs}}) {
            const auto found = std::ranges::find(table, type, &FeatureStruct::type);
            if (found != table.end()) return add_enabled(*found, flags, names);
        }
    };
    if (info.pEnabledFeatures != nullptr)
        add(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, info.pEnabledFeatures);
    for (const auto* it = static_cast<const VkBaseInStructure*>(info.pNext); it != nullptr;
         it = it->pNext) {
        add(it->sType, it + 1);
    }
    return names;
}

Features::Features(const InstanceApi& api, VkPhysicalDevice device, std::uint32_t version,
                   std::span<const std::string> disabled,
                   const std::optional<std::vector<std::string>>& enabled) {
    if (!disabled.empty()) check_known(disabled, property_names(api, device, version));
    const auto allowed = [&](std::string_view name) {
        if (enabled && !contains(*enabled, name)) return false;
        for (const auto& [dependent, needed] : prerequisites) {
            if (name == dependent && contains(disabled, needed)) return false;
        }
        // Vulkan requires the portability subset to be enabled wherever it is offered.
        return name == portability_subset || !contains(disabled, name);
    };

    const auto offered = enumerate<VkExtensionProperties>(
        [&](auto* count, auto* items) {
            return api.EnumerateDeviceExtensionProperties(device, nullptr, count, items);
        },
        "list a device's extensions");
    for (const char* name : wanted_extensions) {
        const auto same = [&](const auto& item) {
            return std::strcmp(item.extensionName, name) == 0;
        };
        if (std::none_of(offered.begin(), offered.end(), same)) continue;
        offered_.emplace_back(name);
        if (allowed(name)) {
            extensions_.push_back(name);
            names_.emplace_back(name);
        }
    }

    std::vector<const FeatureStruct*> chained;
    VkBaseOutStructure* last = nullptr;
    for (const FeatureStruct& entry : feature_structs) {
        const std::vector<std::string> providers = text::split(entry.extensions, " ");
        const auto is_on = [&](const std::string& name) { return contains(names_, name); };
        if (version < entry.first_version || version > entry.last_version ||
            !(providers.empty() || std::any_of(providers.begin(), providers.end(), is_on))) {
            continue;
        }
        auto& words = structs_.emplace_back(divide_up(entry.size, sizeof(std::uint64_t)));
        auto* header = new (words.data()) VkBaseOutStructure{entry.type, nullptr};
        if (last != nullptr) last->pNext = header;
        last = header;
        chained.push_back(&entry);
    }
    api.GetPhysicalDeviceFeatures2(
        device, reinterpret_cast<VkPhysicalDeviceFeatures2*>(structs_.front().data()));

    for (std::size_t i = 0; i < chained.size(); ++i) {
        auto* member =
            reinterpret_cast<std::byte*>(structs_[i].data()) + sizeof(VkBaseOutStructure);
        for (std::string& name : text::split(chained[i]->members, " ")) {
            VkBool32 on = VK_FALSE;
            if (name != "-" && allowed(name)) std::memcpy(&on, member, sizeof on);
            std::memcpy(member, &on, sizeof on);
            if (on != VK_FALSE) names_.push_back(std::move(name));
            member += sizeof on;
        }
    }
    for (std::string& name : property_names(api, device, version)) {
        if (!contains(disabled, name)) names_.push_back(std::move(name));
    }
    std::sort(names_.begin(), names_.end());
    names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
}

bool Features::is_offered(std::string_view extension) const {
    return contains(offered_, extension);
}

void require_portability_feature(const DeviceInfo& device, std::string_view feature,
                                 std::string_view what) {
    if (!device.has(portability_subset) || device.has(feature)) return;
    throw FeatureError(text::cat(what, " needs the feature ", feature, ", which ", device.name,
                                 " lacks.\n  Do without it, or choose another device."));
}

FeatureRequirement capability_requirement(std::uint32_t capability) {
    for (const RequirementRow& row : capability_needs) {
        if (row.capability == capability) return need_of(row);
    }
    return {"(unknown)", {}};
}

FeatureRequirement extension_requirement(std::string_view spirv_extension) {
    for (const RequirementRow& row : extension_needs) {
        if (row.name == spirv_extension) return need_of(row);
    }
    return {spirv_extension, {}};
}

}  // namespace pumice::vulkan
