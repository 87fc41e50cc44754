#include "vulkan/device/instance.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>
#include <utility>
#include <vector>

#include "platform/process.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";

std::atomic<std::uint64_t> message_count;

/// Recognizes a false report of the validation layer (1.4.341). When the layer finds no access to
/// a descriptor, as with cooperative-matrix loads and stores, it assumes a write at no pipeline
/// stage, which no barrier can order.
bool is_false_hazard(std::string_view message) {
    return message.find("\naccess = VK_PIPELINE_STAGE_2_NONE(") != std::string_view::npos &&
           message.find("DescriptorError\n") != std::string_view::npos;
}

/// Recognizes the reports of a layer that is older than VK_VALVE_shader_mixed_float_dot_product,
/// which registry.py describes by itself.
bool is_unknown_extension(std::string_view message) {
    return message.find("unknown VkStructureType (1000673000)") != std::string_view::npos ||
           message.find("mixed_float_dot_product is not a known") != std::string_view::npos;
}

VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                      VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                      const VkDebugUtilsMessengerCallbackDataEXT* message,
                                      void* /*user*/) {
    if (is_false_hazard(message->pMessage) || is_unknown_extension(message->pMessage))
        return VK_FALSE;
    const char* id = message->pMessageIdName != nullptr ? message->pMessageIdName : "";
    // This is advice and no rule of Vulkan's, which lets such an allocation succeed or fail.
    if (std::string_view(id) == "UNASSIGNED-vkAllocateMemory-maxMemoryAllocationSize")
        return VK_FALSE;
    ++message_count;
    static_cast<void>(std::fprintf(stderr, "pumice: validation: %s: %s\n", id, message->pMessage));
    return VK_FALSE;
}

/// Adds an error of the loader's to a list of strings.
VKAPI_ATTR VkBool32 VKAPI_CALL collect(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                       VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                       const VkDebugUtilsMessengerCallbackDataEXT* message,
                                       void* list) {
    auto& errors = *static_cast<std::vector<std::string>*>(list);
    std::string_view error = text::trim(message->pMessage);
    if (error.ends_with('.')) error.remove_suffix(1);
    // The result of vkCreateInstance says that much.
    const bool is_summary = error.find("Found no drivers") != std::string_view::npos;
    if (!is_summary && std::ranges::find(errors, error) == errors.end()) errors.emplace_back(error);
    return VK_FALSE;
}

void create_debug_messenger(const Instance& made) {
    VkDebugUtilsMessengerCreateInfoEXT info{
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT};
    info.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    info.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
    info.pfnUserCallback = report;
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    const VkResult result =
        made.api.CreateDebugUtilsMessengerEXT(made.handle, &info, nullptr, &messenger);
    if (result != VK_SUCCESS) made.api.DestroyInstance(made.handle, nullptr);
    check(result, "listen to the validation layer");
}

}  // namespace

Startup create_instance(PFN_vkGetInstanceProcAddr loader, PFN_vkGetInstanceProcAddr driver) {
    Instance made;
    made.api.GetInstanceProcAddr = loader;
    // The loader lists only the extensions of the drivers that it finds by itself.
    const auto list_extensions = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
        (driver != nullptr ? driver : loader)(nullptr, "vkEnumerateInstanceExtensionProperties"));
    const auto offered = enumerate<VkExtensionProperties>(
        [&](auto* count, auto* items) { return list_extensions(nullptr, count, items); },
        "start Vulkan");
    std::vector<const char*> extensions;
    const auto enable_if_offered = [&](const char* name) {
        const bool present = std::any_of(offered.begin(), offered.end(), [&](const auto& item) {
            return std::string_view(item.extensionName) == name;
        });
        if (present) extensions.push_back(name);
        return present;
    };

    VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
    application.pEngineName = "pumice";
    application.apiVersion = newest_version;
    VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    info.pApplicationInfo = &application;
    const auto chain = [&](auto& part) { part.pNext = std::exchange(info.pNext, &part); };
    for (const char* name : surface_extensions) {
        // Mesa's device-selection layer connects to Wayland if that extension is enabled, and
        // prints a complaint if it cannot.
        if (std::string_view(name) != "VK_KHR_wayland_surface" ||
            !platform::environment_variable("WAYLAND_DISPLAY").empty())
            enable_if_offered(name);
    }
    // Without this the loader hides drivers that implement a subset of Vulkan, such as MoltenVK.
    if (enable_if_offered(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME))
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;

    const VkDirectDriverLoadingInfoLUNARG entry{VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_INFO_LUNARG,
                                                nullptr, 0, driver};
    VkDirectDriverLoadingListLUNARG only{VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_LIST_LUNARG,
                                         nullptr, VK_DIRECT_DRIVER_LOADING_MODE_EXCLUSIVE_LUNARG, 1,
                                         &entry};
    if (driver != nullptr) {
        extensions.push_back(VK_LUNARG_DIRECT_DRIVER_LOADING_EXTENSION_NAME);
        chain(only);
    }

    // The loader calls this messenger only while it creates or destroys the instance.
    Startup startup;
    VkDebugUtilsMessengerCreateInfoEXT listener{
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT};
    listener.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    listener.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT;
    listener.pfnUserCallback = collect;
    listener.pUserData = &startup.errors;
    made.has_debug_utils = enable_if_offered(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    if (made.has_debug_utils) chain(listener);
    info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();

    const VkBool32 on = VK_TRUE, off = VK_FALSE;
    const auto setting = [](const char* name, const VkBool32& value) {
        return VkLayerSettingEXT{validation_layer, name, VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1,
                                 &value};
    };
    const std::array settings{
        setting("validate_sync", on),
        // Without this the layer does not look at what shaders read and write.
        setting("syncval_shader_accesses_heuristic", on),
        // The first lets `is_false_hazard` recognize false reports. The second keeps those from
        // using up the layer's quota of messages, and so hiding true ones.
        setting("syncval_message_extra_properties", on),
        setting("enable_message_limit", off),
    };
    VkLayerSettingsCreateInfoEXT layer{VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, nullptr,
                                       settings.size(), settings.data()};
    const bool validates = environment_flag("PUMICE_VALIDATE");
    if (validates) {
        chain(layer);
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &validation_layer;
    }

    const auto create = reinterpret_cast<PFN_vkCreateInstance>(loader(nullptr, "vkCreateInstance"));
    const VkResult result = create(&info, nullptr, &made.handle);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER || result == VK_ERROR_INITIALIZATION_FAILED ||
        result == VK_ERROR_EXTENSION_NOT_PRESENT)
        return startup;
    check(result, "start Vulkan");
#define PUMICE_LOAD(name) \
    made.api.name = reinterpret_cast<PFN_vk##name>(loader(made.handle, "vk" #name));
    PUMICE_INSTANCE_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    if (validates && made.has_debug_utils) create_debug_messenger(made);
    watch_process(validates);
    startup.instance = made;
    return startup;
}

std::string version_text(std::uint32_t version) {
    return text::cat(VK_API_VERSION_MAJOR(version), ".", VK_API_VERSION_MINOR(version), ".",
                     VK_API_VERSION_PATCH(version));
}

std::uint64_t validation_message_count() { return message_count; }

}  // namespace pumice::vulkan
