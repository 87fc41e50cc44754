#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// The extensions and features that matter to shaders and that a device has, ready to turn on.
class Features {
public:
    /// Leaves out those named in `disabled`.
    Features(VkPhysicalDevice device, std::uint32_t version, std::span<const std::string> disabled);
    Features(const Features&) = delete;
    Features& operator=(const Features&) = delete;

    const std::vector<const char*>& extensions() const { return extensions_; }
    /// For VkDeviceCreateInfo::pNext.
    const void* chain() const { return structs_.front().data(); }
    /// Everything that is on, sorted, as DeviceInfo::features lists it.
    const std::vector<std::string>& names() const { return names_; }

private:
    std::vector<const char*> extensions_;
    std::vector<std::vector<std::uint64_t>> structs_;
    std::vector<std::string> names_;
};

/// Something that a SPIR-V module declares, and the features of which a device needs one for it.
struct Need {
    std::string_view name;
    /// Empty if Vulkan does not allow it at all.
    std::vector<std::string> any_of;
};
Need capability_need(std::uint32_t capability);
Need extension_need(std::string_view spirv_extension);

}  // namespace pumice::vulkan
