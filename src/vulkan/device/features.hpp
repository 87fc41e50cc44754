#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// This is the one feature that pumice cannot do without.
constexpr std::string_view required_feature = "timelineSemaphore";

/// Returns the names of the extensions that a VkDeviceCreateInfo enables, and of the features that
/// it enables and that pumice can use.
std::vector<std::string> enabled_by(const VkDeviceCreateInfo& info);

/// This is the set of extensions and features to enable on one device: each one that the device
/// supports and that shaders or pumice can use. registry.py lists the candidates.
class Features {
public:
    /// Queries the device for Vulkan `version`, and leaves out whatever `disabled` names. For a
    /// VkDevice that exists already, it also leaves out whatever is not among those `enabled`.
    Features(const InstanceApi& api, VkPhysicalDevice device, std::uint32_t version,
             std::span<const std::string> disabled,
             const std::optional<std::vector<std::string>>& enabled);
    Features(const Features&) = delete;
    Features& operator=(const Features&) = delete;

    const std::vector<const char*>& extensions() const { return extensions_; }
    /// Returns the chain of feature structs for VkDeviceCreateInfo::pNext.
    const void* chain() const { return structs_.front().data(); }
    /// Returns the sorted names of all that is enabled, for DeviceInfo::features.
    const std::vector<std::string>& names() const { return names_; }
    /// Returns whether the driver has one of the candidate extensions, enabled or not.
    bool is_offered(std::string_view extension) const;

private:
    std::vector<const char*> extensions_;
    std::vector<std::vector<std::uint64_t>> structs_;
    std::vector<std::string> names_;
    std::vector<std::string_view> offered_;
};

/// Throws a FeatureError, "<what> needs the feature...", if the device implements only a subset of
/// Vulkan, as MoltenVK does, and leaves out this feature of VK_KHR_portability_subset.
void require_portability_feature(const DeviceInfo& device, std::string_view feature,
                                 std::string_view what);

/// A FeatureRequirement says what a device must support in order to run a module that declares a
/// certain SPIR-V capability or extension.
struct FeatureRequirement {
    /// The name of the SPIR-V capability or extension.
    std::string_view name;
    /// The Vulkan features or extensions, any one of which is enough. The list is empty if Vulkan
    /// never allows the capability or extension.
    std::vector<std::string> any_of;
};
FeatureRequirement capability_requirement(std::uint32_t capability);
FeatureRequirement extension_requirement(std::string_view spirv_extension);

}  // namespace pumice::vulkan
