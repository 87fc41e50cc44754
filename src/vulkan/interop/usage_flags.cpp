#include "vulkan/interop/usage_flags.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <sstream>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::vulkan {
namespace {

struct UsageFlag {
    std::uint32_t bit;
    std::string_view name;
    /// What cannot be done without the flag.
    std::string_view action;
};

#define PUMICE_NAMED(constant) constant, #constant

constexpr auto buffer_flags = std::to_array<UsageFlag>({
    {PUMICE_NAMED(VK_BUFFER_USAGE_TRANSFER_SRC_BIT), "read it or copy from it"},
    {PUMICE_NAMED(VK_BUFFER_USAGE_TRANSFER_DST_BIT), "write it, clear it or copy to it"},
    {PUMICE_NAMED(VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT), "bind it as a uniform texel buffer"},
    {PUMICE_NAMED(VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT), "bind it as a storage texel buffer"},
    {PUMICE_NAMED(VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT), "bind it as a uniform buffer"},
    {PUMICE_NAMED(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), "bind it as a storage buffer"},
    {PUMICE_NAMED(VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT), "take a dispatch's size from it"},
    {PUMICE_NAMED(VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT),
     "reach it by address, as pointers, array code, strided copies and very large bindings do"},
});

constexpr auto image_flags = std::to_array<UsageFlag>({
    {PUMICE_NAMED(VK_IMAGE_USAGE_TRANSFER_SRC_BIT), "read it or copy from it"},
    {PUMICE_NAMED(VK_IMAGE_USAGE_TRANSFER_DST_BIT), "write it, fill it or copy to it"},
    {PUMICE_NAMED(VK_IMAGE_USAGE_SAMPLED_BIT), "bind it as a sampled texture"},
    {PUMICE_NAMED(VK_IMAGE_USAGE_STORAGE_BIT), "bind it as a storage texture"},
    {PUMICE_NAMED(VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT), "draw into it"},
});

/// A LayoutRule says that an image needs one of some usage flags to be in a layout.
struct LayoutRule {
    VkImageLayout layout;
    std::string_view name;
    VkImageUsageFlags any_of;
    std::string_view flag_name;
};

constexpr VkImageUsageFlags shader_reads =
    VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;

constexpr auto layout_rules = std::to_array<LayoutRule>({
    {PUMICE_NAMED(VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL),
     PUMICE_NAMED(VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT)},
    {PUMICE_NAMED(VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
     PUMICE_NAMED(VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT)},
    {PUMICE_NAMED(VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL),
     PUMICE_NAMED(VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT)},
    {PUMICE_NAMED(VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL), shader_reads,
     "VK_IMAGE_USAGE_SAMPLED_BIT"},
    {PUMICE_NAMED(VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL),
     PUMICE_NAMED(VK_IMAGE_USAGE_TRANSFER_SRC_BIT)},
    {PUMICE_NAMED(VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL),
     PUMICE_NAMED(VK_IMAGE_USAGE_TRANSFER_DST_BIT)},
});

#undef PUMICE_NAMED

[[noreturn]] void throw_missing(std::string_view type, const void* handle, std::string_view flag,
                                std::string_view action) {
    std::ostringstream number;
    number << handle;
    throw BindingError(text::cat("The wrapped ", type, " ", number.str(), " lacks ", flag,
                                 ", so pumice cannot ", action, ".\n  Create the ", type,
                                 " with that flag, and give it when you wrap it."));
}

}  // namespace

VkBufferUsageFlagBits buffer_usage_for(ParameterKind kind) {
    switch (kind) {
        case ParameterKind::uniform_buffer:
            return VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
        case ParameterKind::uniform_texel_buffer:
            return VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
        case ParameterKind::storage_texel_buffer:
            return VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
        default:
            return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    }
}

void throw_missing_usage(VkBuffer buffer, VkBufferUsageFlagBits flag) {
    const UsageFlag& missing = *std::ranges::find(buffer_flags, flag, &UsageFlag::bit);
    throw_missing("VkBuffer", buffer, missing.name, missing.action);
}

void throw_missing_usage(VkImage image, VkImageUsageFlagBits flag) {
    const UsageFlag& missing = *std::ranges::find(image_flags, flag, &UsageFlag::bit);
    throw_missing_flag(image, missing.name, missing.action);
}

void throw_missing_flag(VkImage image, std::string_view flag, std::string_view action) {
    throw_missing("VkImage", image, flag, action);
}

void check_layout(VkImageLayout layout, VkImageUsageFlags usage) {
    for (const LayoutRule& rule : layout_rules) {
        if (rule.layout != layout || (rule.any_of & usage) != 0) continue;
        throw BindingError(text::cat("This image cannot be in ", rule.name, ", since it lacks ",
                                     rule.flag_name, ". Use VK_IMAGE_LAYOUT_GENERAL."));
    }
}

}  // namespace pumice::vulkan
