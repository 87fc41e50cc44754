#pragma once

// The three places that pumice gets drivers from.
//
// The loader finds the system's drivers by their manifests. pumice opens two more itself: NVIDIA's,
// where its manifest is missing or does not work, and the lavapipe of the pumice-cpu wheel. It
// hands each to the loader with VK_LUNARG_direct_driver_loading, so that no environment variable
// changes, or calls the driver itself if no loader has that extension. Each source has a VkInstance
// of its own, which is made on first use and never destroyed, so one that is not needed costs
// nothing.

#include <optional>
#include <string>

#include "platform/gpus.hpp"
#include "vulkan/device/instance.hpp"

namespace pumice::vulkan {

/// A Source is the outcome of starting Vulkan with the drivers from one place.
struct Source {
    /// This is empty if no driver started.
    std::optional<Instance> instance;
    /// The path of the driver that pumice opened. It is empty for the system's drivers.
    std::string path;
    /// The likely reason, if the source has no device. For the system's drivers it is empty unless
    /// the loader has reported an error.
    platform::Problem problem;
};

/// If memory runs out, these throw a DeviceError, and try again at the next
/// call.
const Source& system_source();
const Source& cpu_wheel_source();
/// This is null where there is no NVIDIA driver to look for.
const Source* nvidia_source();

/// Returns the variable, such as VK_DRIVER_FILES, by which the user has chosen the drivers, or null
/// if there is none. With one, only `system_source` is to be used.
const char* variable_that_chooses_drivers();

}  // namespace pumice::vulkan
