#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// The newest version of Vulkan that pumice asks for. Later features come through extensions.
constexpr std::uint32_t newest_version = VK_API_VERSION_1_3;

/// The instance extensions for windows. An instance has those that its drivers offer.
constexpr std::array surface_extensions{"VK_KHR_surface",       "VK_KHR_xcb_surface",
                                        "VK_KHR_xlib_surface",  "VK_KHR_wayland_surface",
                                        "VK_KHR_win32_surface", "VK_EXT_metal_surface"};

/// An Instance is a VkInstance with its table of functions.
struct Instance {
    VkInstance handle = VK_NULL_HANDLE;
    InstanceApi api;
    bool has_debug_utils = false;
};

/// A Startup is the outcome of an attempt to create an instance.
struct Startup {
    /// This is empty if no driver started.
    std::optional<Instance> instance;
    /// The errors that the loader reported, such as a library that a driver needs and lacks.
    std::vector<std::string> errors;
};

/// Creates an instance, which is never destroyed. `loader` is the loader's entry point. `driver` is
/// that of the one driver to use, or null for all that the loader finds. Throws a DeviceError for a
/// failure that is no driver's, such as a lack of memory.
Startup create_instance(PFN_vkGetInstanceProcAddr loader, PFN_vkGetInstanceProcAddr driver);

/// Formats a version of Vulkan, as in "1.3.239".
std::string version_text(std::uint32_t version);

/// Returns how many warnings and errors the validation layer has reported.
std::uint64_t validation_message_count();

}  // namespace pumice::vulkan
