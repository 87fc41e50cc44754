// Finding NVIDIA's Vulkan driver on Linux.
//
// NVIDIA's manifest names libGLX_nvidia, which needs the X libraries, GLVND's libEGL and an EGL
// vendor file. A container seldom has them all. libEGL_nvidia is a Vulkan driver too, and needs
// only NVIDIA's own libraries. Loading it changes nothing for a program that also uses EGL.

#include <dlfcn.h>

#include <array>
#include <sstream>

#include "platform/filesystem.hpp"
#include "platform/gpus.hpp"
#include "platform/linux/system_files.hpp"

namespace pumice::platform {
namespace {

/// The driver's file has the driver's version after this stem. A link to it has a 0 there.
constexpr std::string_view stem = "libEGL_nvidia.so.";
constexpr const char* link_name = "libEGL_nvidia.so.0";

/// Cloud services and distributions put the libraries in these folders, and do not always tell the
/// dynamic linker.
constexpr std::array folders{"/usr/local/nvidia/lib64", "/usr/local/nvidia/lib",
                             "/usr/lib64-nvidia", "/run/opengl-driver/lib"};

/// Returns the version of the running kernel module, such as "580.95.05", or an empty string.
std::string module_version() {
    std::istringstream words(first_line_of(system_path("/proc/driver/nvidia/version")));
    for (std::string word; words >> word;) {
        if (word.find_first_not_of("0123456789.") == std::string::npos) return word;
    }
    return {};
}

/// Returns the version in the name of the driver's file, or an empty string if it has none.
std::string version_in(const fs::path& file) {
    const std::string name = file.filename().string();
    const bool has_one = name.starts_with(stem) && name.find('.', stem.size()) != std::string::npos;
    return has_one ? name.substr(stem.size()) : "";
}

/// Returns the file of a loaded driver, with links resolved.
fs::path file_of(const SharedLibrary& library) {
    Dl_info info{};
    if (dladdr(library.find<void*>("vk_icdGetInstanceProcAddr"), &info) == 0) return {};
    std::error_code ignored;
    return fs::canonical(info.dli_fname, ignored);
}

/// Looks in `folders` for the driver of this version. Failing that, it returns any other.
fs::path file_in_folders(const std::string& version) {
    fs::path other;
    for (const char* folder : folders) {
        for (const fs::path& file : entries_of(system_path(folder), stem)) {
            if (version_in(file).empty()) continue;
            if (version_in(file) == version) return file;
            if (other.empty()) other = file;
        }
    }
    return other;
}

/// Loads the driver from a folder that the dynamic linker does not search. The driver asks for its
/// parts by name, so they are loaded first, each after those that it needs. Not every version has
/// all of them.
SharedLibrary load_with_parts(const fs::path& file) {
    for (const std::string part :
         {"glsi", "gpucomp", "eglcore", "glvkspirv", "allocator", "rtcore"}) {
        const SharedLibrary loaded(file.parent_path() /
                                   ("libnvidia-" + part + ".so." + version_in(file)));
    }
    return SharedLibrary(file);
}

Problem missing_libraries(const std::string& version) {
    const std::string capabilities = environment_variable("NVIDIA_DRIVER_CAPABILITIES");
    if (!capabilities.empty() && capabilities != "all" &&
        capabilities.find("graphics") == std::string::npos) {
        return {"This container has only the capabilities '" + capabilities +
                    "' of NVIDIA's driver, and Vulkan is part of 'graphics'.",
                "Start the container with -e NVIDIA_DRIVER_CAPABILITIES=" + capabilities +
                    ",graphics. Setting the variable inside it has no effect."};
    }
    std::string cause = "NVIDIA's kernel module is running, but its Vulkan driver, ";
    cause.append(link_name).append(", is not on the library path, nor in");
    for (const char* folder : folders) cause.append(" ").append(folder).append(",");
    cause.back() = '.';
    const std::string branch = version.empty() ? "VERSION" : version.substr(0, version.find('.'));
    return {cause, "Install the driver's graphics libraries (libnvidia-gl-" + branch +
                       " on Ubuntu; nvidia-vulkan-icd on Debian). For a container, install them "
                       "on the host, and start it with -e NVIDIA_DRIVER_CAPABILITIES=all."};
}

}  // namespace

std::optional<DriverLibrary> load_nvidia_driver() {
    const std::string version = module_version();
    if (version.empty() && !is_present(system_path("/dev/nvidiactl"))) return {};

    SharedLibrary library(link_name);
    fs::path file = file_of(library);
    // An image may have libraries of its own, which hide those that match the host's module.
    if (!library || version_in(file) != version) {
        const fs::path other = file_in_folders(version);
        if (!other.empty() && (!library || version_in(other) == version)) {
            file = other;
            library = load_with_parts(file);
        }
    }

    DriverLibrary driver{std::nullopt, file.empty() ? link_name : file.string(), {}};
    if (library) driver.library = library;
    if (!version.empty() && !version_in(file).empty() && version_in(file) != version) {
        driver.problem = {"NVIDIA's libraries are of version " + version_in(file) +
                              ", but its kernel module is of version " + version + ".",
                          "If the driver was just updated, restart the machine. In a container, "
                          "remove the image's own NVIDIA driver, so that the host's is used."};
    } else if (library) {
        driver.problem = {"NVIDIA's driver loads, but offers no device.",
                          "Check that nvidia-smi lists the GPU, and that it is not divided by MIG. "
                          "If all is well there, install libegl1, or update the driver."};
    } else if (library.error().starts_with(link_name)) {
        driver.problem = missing_libraries(version);
    } else {
        driver.problem = {"NVIDIA's driver fails to load (" + library.error() + ").",
                          "Install the driver again. For a container, update NVIDIA's Container "
                          "Toolkit on the host, which mounts the libraries."};
    }
    return driver;
}

}  // namespace pumice::platform
