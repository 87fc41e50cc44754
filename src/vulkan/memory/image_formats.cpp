#include <algorithm>
#include <array>

#include "vulkan/device/context.hpp"
#include "vulkan/memory/image.hpp"

namespace pumice::vulkan {
namespace {

struct NamedFormat {
    std::string_view name;
    VkFormat format;
};

constexpr auto formats = std::to_array<NamedFormat>({
    {"r8unorm", VK_FORMAT_R8_UNORM},
    {"rg8unorm", VK_FORMAT_R8G8_UNORM},
    {"rgba8unorm", VK_FORMAT_R8G8B8A8_UNORM},
    {"r8snorm", VK_FORMAT_R8_SNORM},
    {"rg8snorm", VK_FORMAT_R8G8_SNORM},
    {"rgba8snorm", VK_FORMAT_R8G8B8A8_SNORM},
    {"r8uint", VK_FORMAT_R8_UINT},
    {"rg8uint", VK_FORMAT_R8G8_UINT},
    {"rgba8uint", VK_FORMAT_R8G8B8A8_UINT},
    {"r8sint", VK_FORMAT_R8_SINT},
    {"rg8sint", VK_FORMAT_R8G8_SINT},
    {"rgba8sint", VK_FORMAT_R8G8B8A8_SINT},
    {"r16unorm", VK_FORMAT_R16_UNORM},
    {"rg16unorm", VK_FORMAT_R16G16_UNORM},
    {"rgba16unorm", VK_FORMAT_R16G16B16A16_UNORM},
    {"r16snorm", VK_FORMAT_R16_SNORM},
    {"rg16snorm", VK_FORMAT_R16G16_SNORM},
    {"rgba16snorm", VK_FORMAT_R16G16B16A16_SNORM},
    {"r16uint", VK_FORMAT_R16_UINT},
    {"rg16uint", VK_FORMAT_R16G16_UINT},
    {"rgba16uint", VK_FORMAT_R16G16B16A16_UINT},
    {"r16sint", VK_FORMAT_R16_SINT},
    {"rg16sint", VK_FORMAT_R16G16_SINT},
    {"rgba16sint", VK_FORMAT_R16G16B16A16_SINT},
    {"r16float", VK_FORMAT_R16_SFLOAT},
    {"rg16float", VK_FORMAT_R16G16_SFLOAT},
    {"rgba16float", VK_FORMAT_R16G16B16A16_SFLOAT},
    {"r32uint", VK_FORMAT_R32_UINT},
    {"rg32uint", VK_FORMAT_R32G32_UINT},
    {"rgba32uint", VK_FORMAT_R32G32B32A32_UINT},
    {"r32sint", VK_FORMAT_R32_SINT},
    {"rg32sint", VK_FORMAT_R32G32_SINT},
    {"rgba32sint", VK_FORMAT_R32G32B32A32_SINT},
    {"r32float", VK_FORMAT_R32_SFLOAT},
    {"rg32float", VK_FORMAT_R32G32_SFLOAT},
    {"rgba32float", VK_FORMAT_R32G32B32A32_SFLOAT},
    {"r64uint", VK_FORMAT_R64_UINT},
    {"r64sint", VK_FORMAT_R64_SINT},
    {"rgba8unorm-srgb", VK_FORMAT_R8G8B8A8_SRGB},
    {"bgra8unorm", VK_FORMAT_B8G8R8A8_UNORM},
    {"bgra8unorm-srgb", VK_FORMAT_B8G8R8A8_SRGB},
    {"rgb10a2unorm", VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"rgb10a2uint", VK_FORMAT_A2B10G10R10_UINT_PACK32},
    {"rg11b10ufloat", VK_FORMAT_B10G11R11_UFLOAT_PACK32},
    {"depth16unorm", VK_FORMAT_D16_UNORM},
    {"depth32float", VK_FORMAT_D32_SFLOAT},
});

/// Queries a format's features. `extended` is filled in too, unless it is null.
VkFormatProperties properties_of(const Context& context, std::string_view format, FormatUse use,
                                 VkFormatProperties3* extended = nullptr) {
    if (use == FormatUse::storage) format = storage_format(format);
    VkFormatProperties2 all{VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2, extended};
    context.physical().api.GetPhysicalDeviceFormatProperties2(context.physical().handle,
                                                              format_named(format), &all);
    return all.formatProperties;
}

}  // namespace

VkFormat format_named(std::string_view name) {
    const auto found = std::ranges::find(formats, name, &NamedFormat::name);
    return found != formats.end() ? found->format : VK_FORMAT_UNDEFINED;
}

std::string_view format_name(VkFormat format) {
    const auto found = std::ranges::find(formats, format, &NamedFormat::format);
    return found != formats.end() ? found->name : std::string_view();
}

bool supports(const Context& context, std::string_view format, FormatUse use) {
    const VkFormatProperties properties = properties_of(context, format, use);
    const auto has = [&](VkFormatFeatureFlags flags) {
        return (properties.optimalTilingFeatures & flags) == flags;
    };
    switch (use) {
        case FormatUse::sampled:
            return has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT);
        case FormatUse::filtered:
            return has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT);
        case FormatUse::storage:
            return has(VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT);
        case FormatUse::attachment:
            return has(VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT);
        case FormatUse::blit:
            return has(VK_FORMAT_FEATURE_BLIT_SRC_BIT | VK_FORMAT_FEATURE_BLIT_DST_BIT);
        case FormatUse::uniform_texels:
            return (properties.bufferFeatures & VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT) != 0;
        case FormatUse::storage_texels:
            return (properties.bufferFeatures & VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT) != 0;
    }
    return false;
}

bool has_formatless_features(const DeviceInfo& device, FormatlessAccess access) {
    return (!access.reads || device.has("shaderStorageImageReadWithoutFormat")) &&
           (!access.writes || device.has("shaderStorageImageWriteWithoutFormat"));
}

bool supports_formatless(const Context& context, std::string_view format, FormatUse use,
                         FormatlessAccess access) {
    const DeviceInfo& device = context.info();
    if (!device.has("VK_VERSION_1_3") && !device.has("VK_KHR_format_feature_flags2"))
        return has_formatless_features(device, access);
    VkFormatProperties3 properties{VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3};
    properties_of(context, format, use, &properties);
    // Some drivers set the bits for images only, and let the features speak for texel buffers.
    if (use == FormatUse::storage_texels && has_formatless_features(device, access)) return true;
    const VkFormatFeatureFlags2 wanted =
        (access.reads ? VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT : 0) |
        (access.writes ? VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT : 0);
    const VkFormatFeatureFlags2 features =
        use == FormatUse::storage ? properties.optimalTilingFeatures : properties.bufferFeatures;
    return (features & wanted) == wanted;
}

}  // namespace pumice::vulkan
