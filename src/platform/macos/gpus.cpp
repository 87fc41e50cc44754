#include "platform/gpus.hpp"

namespace pumice::platform {

std::vector<Gpu> gpus() {
    // Every Mac has a GPU, and Vulkan reaches it only through Metal.
    return {{0, "The Mac's GPU", std::nullopt,
             "Install MoltenVK, from the Vulkan SDK or as Homebrew's molten-vk."}};
}

std::optional<DriverLibrary> load_nvidia_driver() { return {}; }

const char* lavapipe_file_name() { return "libvulkan_lvp.dylib"; }

}  // namespace pumice::platform
