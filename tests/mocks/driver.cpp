// A Vulkan driver for the tests of how pumice finds drivers. It passes every call on to a real one,
// and changes what the device says of itself.
//
// A copy of the library reads its settings from the file of its own name with ".txt" added, one a
// line: the real driver's path, the device's name, its vendor id, its type, its Vulkan version, its
// driver's version, and the version of the loader's interface, of which 0 makes it fail to start.
// A copy can also stand for a loader that has that Vulkan version and nothing else.

#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace {

struct Settings {
    std::string real, name;
    std::uint32_t vendor = 0, type = 0, vulkan_version = 0, driver_version = 0, interface = 0;
};

const Settings& settings() {
    static const Settings read = [] {
        Dl_info self{};
        dladdr(reinterpret_cast<void*>(&settings), &self);
        std::ifstream file(std::filesystem::canonical(self.dli_fname).string() + ".txt");
        Settings it;
        std::getline(file, it.real);
        std::getline(file, it.name);
        file >> it.vendor >> it.type >> it.vulkan_version >> it.driver_version >> it.interface;
        return it;
    }();
    return read;
}

template <class Function>
Function real(const char* name) {
    static void* const library = dlopen(settings().real.c_str(), RTLD_NOW);
    return reinterpret_cast<Function>(dlsym(library, name));
}

PFN_vkGetPhysicalDeviceProperties real_properties = nullptr;

void properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* result) {
    real_properties(device, result);
    std::ranges::fill(result->deviceName, '\0');
    settings().name.copy(result->deviceName, sizeof result->deviceName - 1);
    result->vendorID = settings().vendor;
    result->deviceType = static_cast<VkPhysicalDeviceType>(settings().type);
    result->apiVersion = settings().vulkan_version;
    result->driverVersion = settings().driver_version;
}

VkResult instance_version(std::uint32_t* version) {
    *version = settings().vulkan_version;
    return VK_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the loader looks for these names.
#pragma GCC visibility push(default)
extern "C" {

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(std::uint32_t* version) {
    if (settings().interface == 0) return VK_ERROR_INITIALIZATION_FAILED;
    *version = std::min(*version, settings().interface);
    return real<VkResult (*)(std::uint32_t*)>("vk_icdNegotiateLoaderICDInterfaceVersion")(version);
}

PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char* name) {
    return real<PFN_vkGetInstanceProcAddr>("vk_icdGetPhysicalDeviceProcAddr")(instance, name);
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char* name) {
    const std::string_view wanted = name;
    if (settings().interface == 0 || (settings().interface < 7 && wanted.starts_with("vk_icd")))
        return nullptr;
    const PFN_vkVoidFunction function =
        real<PFN_vkGetInstanceProcAddr>("vk_icdGetInstanceProcAddr")(instance, name);
    if (wanted != "vkGetPhysicalDeviceProperties" || function == nullptr) return function;
    real_properties = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(properties);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance /*instance*/, const char* name) {
    return std::string_view(name) == "vkEnumerateInstanceVersion"
               ? reinterpret_cast<PFN_vkVoidFunction>(instance_version)
               : nullptr;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
