#include "vulkan/interop/adoption.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "pumice/error.hpp"
#include "pumice/vulkan.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "vulkan/device/process.hpp"

namespace pumice {
namespace vulkan {
namespace {

void require_set(bool is_set, std::string_view member) {
    if (!is_set) throw ValueError(text::cat("The VulkanDevice has no ", member, ". Set it."));
}

PhysicalDevice query(const VulkanDevice& vulkan, DeviceRestrictions restrictions) {
    require_vulkan();
    require_set(vulkan.instance != VK_NULL_HANDLE, "instance");
    require_set(vulkan.get_instance_proc_addr != nullptr, "get_instance_proc_addr");
    require_set(vulkan.api_version != 0, "api_version");
    require_set(vulkan.physical_device != VK_NULL_HANDLE, "physical_device");
    PhysicalDevice device{vulkan.instance, {}, vulkan.has_debug_utils, vulkan.physical_device};
    const auto find = device.api.GetInstanceProcAddr = vulkan.get_instance_proc_addr;
#define PUMICE_LOAD(name) \
    device.api.name = reinterpret_cast<PFN_vk##name>(find(vulkan.instance, "vk" #name));
    PUMICE_INSTANCE_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    require_set(device.api.GetDeviceProcAddr != nullptr,
                "get_instance_proc_addr that knows its instance");
    restrictions.version = vulkan.api_version;
    if (query_device(device, restrictions)) return device;

    const std::string_view name = device.properties.deviceName;
    const std::uint32_t version = std::min(vulkan.api_version, device.properties.apiVersion);
    if (version < VK_API_VERSION_1_2) {
        throw FeatureError(text::cat(
            "pumice needs Vulkan 1.2, but ", version == vulkan.api_version ? "the instance" : name,
            " has ", VK_API_VERSION_MAJOR(version), ".", VK_API_VERSION_MINOR(version),
            ". Ask for 1.2 or later in VkApplicationInfo, on a device that has it."));
    }
    throw FeatureError(text::cat(
        "pumice needs a compute queue, but ", name, " has none",
        restrictions.queue_family ? text::cat(" in family ", *restrictions.queue_family) : "",
        ". Choose a family with VK_QUEUE_COMPUTE_BIT."));
}

}  // namespace

PhysicalDevice physical_device_of(const VulkanDevice& vulkan, const DeviceOptions& options) {
    require_set(vulkan.device != VK_NULL_HANDLE, "device");
    require_set(vulkan.create_info != nullptr, "create_info");
    require_set(vulkan.queue != VK_NULL_HANDLE, "queue");
    require_set(vulkan.lock_queue || !vulkan.unlock_queue, "lock_queue for its unlock_queue");
    require_set(vulkan.unlock_queue || !vulkan.lock_queue, "unlock_queue for its lock_queue");
    const VkDeviceCreateInfo& created = *vulkan.create_info;
    const std::span queues(created.pQueueCreateInfos, created.queueCreateInfoCount);
    if (std::ranges::count(queues, vulkan.queue_family,
                           &VkDeviceQueueCreateInfo::queueFamilyIndex) == 0) {
        throw ValueError(text::cat("The VulkanDevice's queue_family is ", vulkan.queue_family,
                                   ", but its create_info has no queue of that family. Give the "
                                   "VkDeviceCreateInfo that the device was created with."));
    }
    PhysicalDevice device = query(vulkan, {.disabled = options.disable,
                                           .queue_family = vulkan.queue_family,
                                           .enabled = enabled_by(created)});
    watch_process(environment_flag("PUMICE_VALIDATE"));
    return device;
}

}  // namespace vulkan

VulkanNeeds vulkan_needs(const VulkanDevice& vulkan, const DeviceOptions& options) {
    // pumice opens no window on an adopted device, whose instance may have no surfaces.
    std::vector<std::string> disabled = options.disable;
    disabled.emplace_back(VK_KHR_SWAPCHAIN_EXTENSION_NAME);
    const auto info =
        std::make_shared<vulkan::DeviceCreateInfo>(vulkan::query(vulkan, {.disabled = disabled}));
    VulkanNeeds needs{.required = {std::string(vulkan::required_feature)},
                      .wanted = vulkan::enabled_by(*info->get()),
                      .create_info = {info, info->get()}};
    std::erase(needs.wanted, vulkan::required_feature);
    std::ranges::sort(needs.wanted);
    needs.wanted.erase(std::ranges::unique(needs.wanted).begin(), needs.wanted.end());
    return needs;
}

void release_device(const Device& device) {
    if (!device.context()->is_adopted()) {
        throw ValueError(text::cat("Cannot release this Device for ", device.name(),
                                   ": pumice created it, and closes it once nothing refers to it. "
                                   "Only an adopted device is released."));
    }
    device.context()->release();
}

VulkanDevice vulkan_device(const Device& device) {
    vulkan::require_vulkan();
    const std::shared_ptr<vulkan::Context>& context = device.context();
    context->require_unreleased();
    const vulkan::PhysicalDevice& physical = context->physical();
    return {.instance = physical.instance,
            .get_instance_proc_addr = physical.api.GetInstanceProcAddr,
            .api_version = physical.version,
            .has_debug_utils = physical.has_debug_utils,
            .physical_device = physical.handle,
            .device = context->api().device,
            .create_info = context->logical_device().create_info(),
            .queue = context->logical_device().queue(),
            .queue_family = physical.queue_family,
            .lock_queue =
                [context] {
                    context->require_unreleased();
                    context->logical_device().queue_lock().lock();
                },
            .unlock_queue = [context] { context->logical_device().queue_lock().unlock(); }};
}

}  // namespace pumice
