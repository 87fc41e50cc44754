#pragma once

// What the operating system knows of the machine's GPUs, whether or not Vulkan can use them.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/libraries.hpp"

namespace pumice::platform {

/// A Problem is something that keeps a GPU or a driver from working. Both parts are whole
/// sentences.
struct Problem {
    std::string cause;
    std::string remedy;

    bool operator==(const Problem&) const = default;
};

/// The PCI vendor ids of the makers of GPUs, which are also their ids in Vulkan.
constexpr std::uint32_t amd = 0x1002, intel = 0x8086, nvidia = 0x10de;

/// Returns the maker of a PCI display adapter, or null if the adapter is no GPU: a server's
/// management controller, or the display of a virtual machine.
constexpr const char* maker_of_gpu(std::uint32_t vendor_id, std::uint32_t device_id) {
    constexpr std::uint32_t es1000 = 0x515e, rage_xl = 0x4752;  // The displays of old servers.
    if (vendor_id == amd) return device_id == es1000 || device_id == rage_xl ? nullptr : "AMD";
    if (vendor_id == intel) return "Intel";
    return vendor_id == nvidia ? "NVIDIA" : nullptr;
}

/// A Gpu is a graphics processor that the operating system reports.
struct Gpu {
    /// The PCI vendor id, or 0 for a GPU that is not on that bus.
    std::uint32_t vendor_id = 0;
    /// A name for messages, such as "NVIDIA GPU at 0000:01:00.0".
    std::string name;
    /// What keeps every Vulkan driver in this process from reaching the GPU.
    std::optional<Problem> obstacle;
    /// A sentence that says how to get the GPU's Vulkan driver on this system.
    std::string how_to_install;
};

/// Lists the machine's GPUs, without opening or waking any. On Linux, `PUMICE_SYSTEM_ROOT` names a
/// folder that stands for `/`, for tests.
std::vector<Gpu> gpus();

/// A DriverLibrary is the outcome of a search for the library of a Vulkan driver.
struct DriverLibrary {
    /// The library, if it was found and could be loaded.
    std::optional<SharedLibrary> library;
    std::string path;
    /// Why there is no library, or else the likely reason if the library offers no device.
    Problem problem;
};

/// Loads NVIDIA's Vulkan driver without the help of a manifest. Returns nothing if NVIDIA's kernel
/// module is not running, and on systems where the driver always comes with its manifest.
std::optional<DriverLibrary> load_nvidia_driver();

/// The file name of the library of lavapipe, which is Mesa's driver for the CPU.
const char* lavapipe_file_name();

}  // namespace pumice::platform
