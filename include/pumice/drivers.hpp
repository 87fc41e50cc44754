#pragma once

// How pumice searches for Vulkan, for finding out why a GPU is not among the devices.

#include <filesystem>
#include <string>
#include <vector>

#include "pumice/export.hpp"

namespace pumice {

/// A DriverCheck is one thing that pumice looked for: Vulkan's loader, a source of drivers, or the
/// driver of a GPU that the operating system reports.
struct DriverCheck {
    std::string subject;
    /// Whether it is there, and works.
    bool found = false;
    /// What was found, or why it was not.
    std::string detail;
    /// What to do about it. This is empty if there is nothing to gain.
    std::string remedy;
};
/// Returns the subject, the detail and the remedy as one line.
PUMICE_API std::string to_string(const DriverCheck& check);

/// Searches for devices, and reports each step. It also works with no loader, driver or device.
PUMICE_API std::vector<DriverCheck> check_drivers();

/// Names the folder `pumice_cpu` of the pumice-cpu wheel, for a program whose libpumice was not
/// installed beside it. Call this before the first use of a device. `PUMICE_CPU_DIR` overrides it.
PUMICE_API void set_cpu_driver_folder(const std::filesystem::path& folder);

}  // namespace pumice
