#include "vulkan/drivers/loader.hpp"

#include <filesystem>
#include <string>

#include "platform/libraries.hpp"
#include "support/text.hpp"
#include "vulkan/device/instance.hpp"

namespace pumice::vulkan {
namespace {

/// This is the first version of the loader that has VK_LUNARG_direct_driver_loading.
constexpr std::uint32_t wanted_version = VK_MAKE_API_VERSION(0, 1, 3, 241);

/// A Candidate is a loader that pumice has tried to open.
struct Candidate {
    PFN_vkGetInstanceProcAddr entry = nullptr;
    /// This is 0 if the loader did not open.
    std::uint32_t version = 0;
    /// Its version, or the reason why it did not open.
    std::string state;
};

Candidate open(const std::filesystem::path& path) {
    const platform::SharedLibrary library(path);
    Candidate loader{library.find<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr")};
    if (loader.entry == nullptr) {
        loader.state = library ? "it has no vkGetInstanceProcAddr" : library.error();
        return loader;
    }
    loader.version = VK_API_VERSION_1_0;
    if (const auto ask = reinterpret_cast<PFN_vkEnumerateInstanceVersion>(
            loader.entry(nullptr, "vkEnumerateInstanceVersion")))
        ask(&loader.version);
    loader.state = "version " + version_text(loader.version);
    return loader;
}

struct Choice {
    PFN_vkGetInstanceProcAddr entry = nullptr;
    DriverCheck check;
};

Choice choose() {
    constexpr const char* subject = "Vulkan's loader";
    const std::string_view name = file_name_of(platform::Dependency::vulkan_loader);
    const Candidate system = open(name);
    if (system.version < wanted_version) {
        const Candidate own =
            open(platform::own_binary_path().parent_path() / "pumice-vulkan" / name);
        if (own.version > system.version) {
            return {own.entry,
                    {subject, true,
                     text::cat("pumice's own, ", own.state, ". The system's is ",
                               system.entry != nullptr ? "too old" : "missing", " (", system.state,
                               ")."),
                     ""}};
        }
    }
    if (system.version >= VK_API_VERSION_1_2)
        return {system.entry, {subject, true, text::cat("The system's, ", system.state, "."), ""}};
    return {nullptr,
            {subject, false, text::cat("Cannot load Vulkan 1.2 or later (", system.state, ")."),
             "Install the loader. On Debian and Ubuntu it is libvulkan1, and on Windows it comes "
             "with the GPU's driver."}};
}

Choice& choice() {
    static auto* const made = new Choice(choose());  // Other threads may outlive the statics.
    return *made;
}

}  // namespace

PFN_vkGetInstanceProcAddr& loader() { return choice().entry; }

const DriverCheck& check_loader() { return choice().check; }

}  // namespace pumice::vulkan
