#include "vulkan/device/logical_device.hpp"

#include <cstdint>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/instance.hpp"

namespace pumice::vulkan {

LogicalDevice::LogicalDevice(const PhysicalDevice& physical) {
    if (!physical.info.has("timelineSemaphore")) {
        throw FeatureError(text::cat("pumice needs the feature timelineSemaphore, which ",
                                     physical.info.name, " lacks."));
    }
    const InstanceApi& vulkan = instance().api;
    const float priority = 1;
    VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO};
    queue.queueFamilyIndex = physical.queue_family;
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, physical.features->chain()};
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    info.enabledExtensionCount = static_cast<std::uint32_t>(physical.features->extensions().size());
    info.ppEnabledExtensionNames = physical.features->extensions().data();
    check(vulkan.CreateDevice(physical.handle, &info, nullptr, &api_.device),
          text::cat("open ", physical.info.name));
#define PUMICE_LOAD(name) \
    api_.name = reinterpret_cast<PFN_vk##name>(vulkan.GetDeviceProcAddr(api_.device, "vk" #name));
    PUMICE_DEVICE_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    if (!instance().has_debug_utils) api_.SetDebugUtilsObjectNameEXT = nullptr;
}

LogicalDevice::~LogicalDevice() { api_.DestroyDevice(api_.device, nullptr); }

}  // namespace pumice::vulkan
