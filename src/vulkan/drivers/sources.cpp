#include "vulkan/drivers/sources.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "platform/filesystem.hpp"
#include "platform/process.hpp"
#include "pumice/drivers.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "vulkan/drivers/loader.hpp"

namespace pumice::vulkan {
namespace {

using Negotiate = VkResult(VKAPI_PTR*)(std::uint32_t* version);

/// An Adapter presents a driver's library in version 7 of the interface between the loader and
/// drivers, which direct loading needs. Drivers from before 2023 have version 5 or 6, which differ
/// only in that two functions are exported, instead of being found by name. The loader's calls
/// carry no state, so each driver has its own `slot`.
template <int slot>
struct Adapter {
    static inline PFN_vkGetInstanceProcAddr find_in_driver = nullptr;
    static inline PFN_vkVoidFunction find_for_physical_device = nullptr;

    /// Starts the driver. Returns its entry point, or null if it is no driver or does not start.
    static PFN_vkGetInstanceProcAddr start(const platform::SharedLibrary& library) {
        find_in_driver = library.find<PFN_vkGetInstanceProcAddr>("vk_icdGetInstanceProcAddr");
        const auto negotiate = library.find<Negotiate>("vk_icdNegotiateLoaderICDInterfaceVersion");
        std::uint32_t version = 7;
        if (find_in_driver == nullptr || negotiate == nullptr ||
            negotiate(&version) != VK_SUCCESS || version < 5 ||
            find_in_driver(nullptr, "vkEnumerateInstanceExtensionProperties") == nullptr)
            return nullptr;
        if (version == 7) return find_in_driver;
        find_for_physical_device =
            library.find<PFN_vkVoidFunction>("vk_icdGetPhysicalDeviceProcAddr");
        return find;
    }

    static VKAPI_ATTR VkResult VKAPI_CALL agree(std::uint32_t* version) {
        *version = std::min(*version, 7U);
        return VK_SUCCESS;
    }

    static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find(VkInstance instance, const char* name) {
        const std::string_view wanted = name;
        if (wanted == "vk_icdNegotiateLoaderICDInterfaceVersion")
            return reinterpret_cast<PFN_vkVoidFunction>(agree);
        if (wanted == "vk_icdGetPhysicalDeviceProcAddr") return find_for_physical_device;
        return find_in_driver(instance, name);
    }
};

template <int slot>
Source source_from(const platform::DriverLibrary& driver) {
    Source source{std::nullopt, driver.path, driver.problem};
    if (!driver.library) return source;
    const PFN_vkGetInstanceProcAddr entry = Adapter<slot>::start(*driver.library);
    if (entry == nullptr) return source;
    if (loader() != nullptr) source.instance = create_instance(loader(), entry).instance;
    if (source.instance) return source;
    // A driver has the same entry point as a loader, and lacks only the layers.
    if (environment_flag("PUMICE_VALIDATE")) {
        source.problem = {"No loader starts this driver, and the validation layer needs one.",
                          "Install version 1.3.241 or later of Vulkan's loader, or unset "
                          "PUMICE_VALIDATE."};
    } else {
        source.instance = create_instance(entry, nullptr).instance;
    }
    return source;
}

/// This holds the folder that `set_cpu_driver_folder` was given.
struct NamedFolder {
    std::mutex mutex;
    fs::path path;
};

NamedFolder& named_folder() {
    static auto* const named = new NamedFolder;  // Other threads may outlive the statics.
    return *named;
}

fs::path cpu_wheel_folder() {
    std::string variable = platform::environment_variable("PUMICE_CPU_DIR");
    if (!variable.empty()) return variable;
    const std::scoped_lock lock(named_folder().mutex);
    if (!named_folder().path.empty()) return named_folder().path;
    // In a wheel, the library is in a subfolder of the package `pumice`.
    std::error_code ignored;
    const fs::path folder =
        fs::weakly_canonical(platform::own_binary_path().parent_path(), ignored);
    return folder.parent_path().parent_path() / "pumice_cpu";
}

platform::DriverLibrary load_cpu_wheel() {
    std::error_code absent;
    const fs::path file = fs::absolute(cpu_wheel_folder() / platform::lavapipe_file_name(), absent);
    platform::DriverLibrary driver{std::nullopt, file.string(), {}};
    if (!fs::exists(file, absent)) {
        driver.problem = {text::cat("It is not installed: there is no ", driver.path, "."),
                          "To run on the CPU, install the pumice-cpu wheel (for x86-64 Linux), or "
                          "Mesa's lavapipe (mesa-vulkan-drivers on Debian and Ubuntu)."};
        return driver;
    }
    const platform::SharedLibrary library(file);
    if (library) driver.library = library;
    driver.problem = {library ? text::cat(driver.path, " offers no device.")
                              : text::cat("Its driver fails to load (", library.error(), ")."),
                      "Install the pumice-cpu wheel again."};
    return driver;
}

Source start_system_drivers() {
    if (loader() == nullptr) return {};
    const Startup startup = create_instance(loader(), nullptr);
    Source source{startup.instance, "", {}};
    if (!startup.errors.empty()) {
        source.problem = {
            text::cat("The loader reports: ", text::join(startup.errors, "; "), "."),
            "Install that driver again, with the libraries that it needs. VK_LOADER_DEBUG=driver "
            "shows the loader's whole search."};
    }
    return source;
}

}  // namespace

// The sources are never destroyed, since devices refer to their instances until the process ends.

const Source& system_source() {
    static const auto* const source = new Source(start_system_drivers());
    return *source;
}

const Source& cpu_wheel_source() {
    static const auto* const source = new Source(source_from<0>(load_cpu_wheel()));
    return *source;
}

const Source* nvidia_source() {
    static const auto* const source = []() -> const Source* {
        const std::optional<platform::DriverLibrary> driver = platform::load_nvidia_driver();
        return driver ? new Source(source_from<1>(*driver)) : nullptr;
    }();
    return source;
}

const char* variable_that_chooses_drivers() {
    for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_DRIVERS_SELECT",
                             "VK_LOADER_DRIVERS_DISABLE"}) {
        if (!platform::environment_variable(name).empty()) return name;
    }
    return nullptr;
}

}  // namespace pumice::vulkan

void pumice::set_cpu_driver_folder(const std::filesystem::path& folder) {
    const std::scoped_lock lock(vulkan::named_folder().mutex);
    vulkan::named_folder().path = fs::absolute(folder);
}
