#include "vulkan/device/logical_device.hpp"

#include <cstdint>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/interop/released_api.hpp"

namespace pumice::vulkan {

DeviceCreateInfo::DeviceCreateInfo(const PhysicalDevice& physical) : features_(physical.features) {
    queue_.queueFamilyIndex = physical.queue_family;
    queue_.queueCount = 1;
    queue_.pQueuePriorities = &priority_;
    info_.pNext = features_->chain();
    info_.queueCreateInfoCount = 1;
    info_.pQueueCreateInfos = &queue_;
    info_.enabledExtensionCount = static_cast<std::uint32_t>(features_->extensions().size());
    info_.ppEnabledExtensionNames = features_->extensions().data();
}

LogicalDevice::LogicalDevice(const PhysicalDevice& physical, const AdoptedDevice& adopted)
    : create_info_(physical),
      is_adopted_(adopted.device != VK_NULL_HANDLE),
      api_{adopted.device},
      queue_(adopted.queue),
      queue_lock_(adopted.lock_queue, adopted.unlock_queue) {
    if (!physical.info.has(required_feature)) {
        throw FeatureError(
            text::cat("pumice needs the feature ", required_feature, ", which ", physical.info.name,
                      is_adopted_ ? " was created without. Enable it in the VkDeviceCreateInfo."
                                  : " lacks."));
    }
    const InstanceApi& vulkan = physical.api;
    if (!is_adopted_) {
        check(vulkan.CreateDevice(physical.handle, create_info_.get(), nullptr, &api_.device),
              text::cat("open ", physical.info.name));
    }
#define PUMICE_LOAD(name) \
    api_.name = reinterpret_cast<PFN_vk##name>(vulkan.GetDeviceProcAddr(api_.device, "vk" #name));
    PUMICE_DEVICE_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    if (!physical.has_debug_utils) api_.SetDebugUtilsObjectNameEXT = nullptr;
    if (!is_adopted_) api_.GetDeviceQueue(api_.device, physical.queue_family, 0, &queue_);
}

LogicalDevice::~LogicalDevice() {
    if (!is_adopted_) api_.DestroyDevice(api_.device, nullptr);
}

void LogicalDevice::release() noexcept {
    disconnect(api_);
    queue_lock_.forget_application();
}

}  // namespace pumice::vulkan
