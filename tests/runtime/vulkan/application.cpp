#include "runtime/vulkan/application.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "platform/process.hpp"

namespace pumice {
namespace {

void check(VkResult result) {
    if (result < VK_SUCCESS) throw std::runtime_error("VkResult " + std::to_string(result));
}

VkBufferImageCopy whole_of(const VulkanImage& image) {
    return {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, image.layers},
            .imageExtent = image.extent};
}

}  // namespace

Application::Application(Features features) : vulkan(vulkan_device(Device())) {
    if (platform::environment_variable("PUMICE_VALIDATE") == "1") create_instance(Device().info());
    create_device(features);
}

Application::Application(VulkanDevice shared) : vulkan(std::move(shared)) {}

Application::~Application() {
    wait(submitted_);
    for (const auto& cleanup : std::views::reverse(cleanups_)) cleanup();
    EXPECT_THAT(take_messages(), testing::IsEmpty());
}

void Application::create_instance(const DeviceInfo& wanted) {
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const char* const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkBool32 on = VK_TRUE;
    const auto turn_on = [&](const char* name) {
        return VkLayerSettingEXT{layer, name, VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on};
    };
    const std::array settings{turn_on("validate_sync"),
                              turn_on("syncval_shader_accesses_heuristic")};
    const VkLayerSettingsCreateInfoEXT configuration{
        VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, nullptr, settings.size(),
        settings.data()};
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = vulkan.api_version};
    const VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    &configuration,
                                    0,
                                    &application,
                                    1,
                                    &layer,
                                    1,
                                    &extension};
    vulkan.instance = VK_NULL_HANDLE;
    check(VK(*this, CreateInstance)(&info, nullptr, &vulkan.instance));
    vulkan.has_debug_utils = true;

    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = [](auto /*severity*/, auto /*type*/, const auto* message,
                              void* user) -> VkBool32 {
            auto* self = static_cast<Application*>(user);
            const std::scoped_lock lock(self->messages_mutex_);
            self->messages_.push_back(std::string(message->pMessageIdName) + message->pMessage);
            return VK_FALSE;
        },
        .pUserData = this};
    check(
        VK(*this, CreateDebugUtilsMessengerEXT)(vulkan.instance, &messenger, nullptr, &messenger_));
    cleanups_.emplace_back([this] {
        VK(*this, DestroyDebugUtilsMessengerEXT)(vulkan.instance, messenger_, nullptr);
        VK(*this, DestroyInstance)(vulkan.instance, nullptr);
    });

    std::array<VkPhysicalDevice, 32> all{};
    std::uint32_t count = all.size();
    check(VK(*this, EnumeratePhysicalDevices)(vulkan.instance, &count, all.data()));
    for (VkPhysicalDevice each : std::span(all).first(count)) {
        VkPhysicalDeviceProperties properties{};
        VK(*this, GetPhysicalDeviceProperties)(each, &properties);
        vulkan.physical_device = each;
        if (wanted.name == properties.deviceName) return;
    }
    throw std::runtime_error("Vulkan's loader does not list " + wanted.name);
}

void Application::create_device(Features features) {
    // The validation layer is older than this extension, and would report it.
    needs_ = vulkan_needs(vulkan, {.disable = {"VK_VALVE_shader_mixed_float_dot_product"}});
    create_info_ = *needs_.create_info;
    if (features != Features::wanted) {
        create_info_.pNext = features == Features::required ? &timeline_feature_ : nullptr;
        create_info_.enabledExtensionCount = 0;
    }
    vulkan.create_info = &create_info_;
    check(VK(*this, CreateDevice)(vulkan.physical_device, &create_info_, nullptr, &vulkan.device));
    cleanups_.emplace_back([this] { VK(*this, DestroyDevice)(vulkan.device, nullptr); });
    vulkan.queue_family = create_info_.pQueueCreateInfos->queueFamilyIndex;
    VK(*this, GetDeviceQueue)(vulkan.device, vulkan.queue_family, 0, &vulkan.queue);
    vulkan.lock_queue = [this] {
        queue_mutex_.lock();
        ++lock_count;
    };
    vulkan.unlock_queue = [this] { queue_mutex_.unlock(); };
}

VkDeviceMemory Application::allocate(const VkMemoryRequirements& requirements,
                                     VkMemoryPropertyFlags flags, bool has_address) {
    VkPhysicalDeviceMemoryProperties types{};
    VK(*this, GetPhysicalDeviceMemoryProperties)(vulkan.physical_device, &types);
    const VkMemoryAllocateFlagsInfo address{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                            VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                              has_address ? &address : nullptr, requirements.size};
    while ((requirements.memoryTypeBits >> info.memoryTypeIndex & 1U) == 0 ||
           (types.memoryTypes[info.memoryTypeIndex].propertyFlags & flags) != flags) {
        ++info.memoryTypeIndex;
    }
    VkDeviceMemory memory = VK_NULL_HANDLE;
    check(VK(*this, AllocateMemory)(vulkan.device, &info, nullptr, &memory));
    cleanups_.emplace_back([=, this] { VK(*this, FreeMemory)(vulkan.device, memory, nullptr); });
    return memory;
}

MappedBuffer Application::buffer(const Words& contents, VkBufferUsageFlags usage) {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0,
                                  4 * contents.size(), usage};
    VkBuffer handle = VK_NULL_HANDLE;
    check(VK(*this, CreateBuffer)(vulkan.device, &info, nullptr, &handle));
    VkMemoryRequirements requirements{};
    VK(*this, GetBufferMemoryRequirements)(vulkan.device, handle, &requirements);
    VkDeviceMemory memory = allocate(
        requirements, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
        (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0);
    cleanups_.emplace_back([=, this] { VK(*this, DestroyBuffer)(vulkan.device, handle, nullptr); });
    check(VK(*this, BindBufferMemory)(vulkan.device, handle, memory, 0));
    void* start = nullptr;
    check(VK(*this, MapMemory)(vulkan.device, memory, 0, VK_WHOLE_SIZE, 0, &start));
    std::memcpy(start, contents.data(), info.size);
    return {{.handle = handle, .buffer_size = info.size, .usage = usage, .size = info.size},
            {static_cast<std::uint32_t*>(start), contents.size()}};
}

VulkanImage Application::image(VkExtent2D size, VkImageUsageFlags usage, std::uint32_t layers) {
    VulkanImage made{.format = VK_FORMAT_R32_UINT,
                     .extent = {size.width, size.height, 1},
                     .layers = layers,
                     .usage = usage,
                     .layout = VK_IMAGE_LAYOUT_UNDEFINED};
    const VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 nullptr,
                                 made.flags,
                                 made.type,
                                 made.format,
                                 made.extent,
                                 made.mips,
                                 made.layers,
                                 made.samples,
                                 made.tiling,
                                 made.usage};
    check(VK(*this, CreateImage)(vulkan.device, &info, nullptr, &made.handle));
    VkMemoryRequirements requirements{};
    VK(*this, GetImageMemoryRequirements)(vulkan.device, made.handle, &requirements);
    VkDeviceMemory memory = allocate(requirements, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, false);
    cleanups_.emplace_back(
        [=, this] { VK(*this, DestroyImage)(vulkan.device, made.handle, nullptr); });
    check(VK(*this, BindImageMemory)(vulkan.device, made.handle, memory, 0));
    return made;
}

VkSemaphore Application::timeline() {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    VkSemaphore made = VK_NULL_HANDLE;
    check(VK(*this, CreateSemaphore)(vulkan.device, &info, nullptr, &made));
    cleanups_.emplace_back(
        [=, this] { VK(*this, DestroySemaphore)(vulkan.device, made, nullptr); });
    return made;
}

VulkanSync Application::submit(const std::function<void(VkCommandBuffer)>& record,
                               const VulkanSync& after) {
    if (submitted_.semaphore == VK_NULL_HANDLE) submitted_.semaphore = timeline();
    const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                            vulkan.queue_family};
    VkCommandPool pool = VK_NULL_HANDLE;
    check(VK(*this, CreateCommandPool)(vulkan.device, &pool_info, nullptr, &pool));
    cleanups_.emplace_back(
        [=, this] { VK(*this, DestroyCommandPool)(vulkan.device, pool, nullptr); });
    const VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                          pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(VK(*this, AllocateCommandBuffers)(vulkan.device, &one, &commands));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(VK(*this, BeginCommandBuffer)(commands, &begin));
    record(commands);
    check(VK(*this, EndCommandBuffer)(commands));

    ++submitted_.value;
    const std::uint32_t waits = after.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               nullptr,
                                               waits,
                                               &after.value,
                                               1,
                                               &submitted_.value};
    const VkSubmitInfo info{
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, waits, &after.semaphore, &stages, 1, &commands, 1,
        &submitted_.semaphore};
    vulkan.lock_queue();
    const VkResult result = VK(*this, QueueSubmit)(vulkan.queue, 1, &info, VK_NULL_HANDLE);
    vulkan.unlock_queue();
    check(result);
    return submitted_;
}

VulkanSync Application::copy(const VulkanBuffer& source, const VulkanBuffer& target) {
    const VkBufferCopy range{source.offset, target.offset, source.size};
    return submit(
        [&](VkCommandBuffer commands) {
            VK(*this, CmdCopyBuffer)(commands, source.handle, target.handle, 1, &range);
        },
        source.ready.semaphore != VK_NULL_HANDLE ? source.ready : target.ready);
}

Words Application::download(std::size_t words, const VulkanSync& ready,
                            const std::function<void(VkCommandBuffer, VkBuffer)>& copy) {
    const MappedBuffer staging = buffer(Words(words), transfer_usage);
    const auto record = [&](VkCommandBuffer commands) {
        copy(commands, staging.vulkan.handle);
        const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                      VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
        VK(*this, CmdPipelineBarrier)(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                      VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0,
                                      nullptr);
    };
    wait(submit(record, ready));
    return staging.contents();
}

Words Application::read(const VulkanBuffer& source) {
    return download(source.size / 4, source.ready, [&](VkCommandBuffer commands, VkBuffer target) {
        const VkBufferCopy range{source.offset, 0, source.size};
        VK(*this, CmdCopyBuffer)(commands, source.handle, target, 1, &range);
    });
}

Words Application::read(const VulkanImage& source) {
    const std::size_t words =
        std::size_t{source.extent.width} * source.extent.height * source.layers;
    return download(words, source.ready, [&](VkCommandBuffer commands, VkBuffer target) {
        const VkBufferImageCopy all = whole_of(source);
        VK(*this, CmdCopyImageToBuffer)(commands, source.handle, source.layout, target, 1, &all);
    });
}

void Application::write(VulkanImage& target, const Words& texels) {
    const MappedBuffer staging = buffer(texels, transfer_usage);
    const VkImageMemoryBarrier transition{
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .oldLayout = std::exchange(target.layout, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL),
        .newLayout = target.layout,
        .image = target.handle,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, target.layers}};
    const auto record = [&](VkCommandBuffer commands) {
        VK(*this, CmdPipelineBarrier)(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                      VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                      &transition);
        const VkBufferImageCopy all = whole_of(target);
        VK(*this, CmdCopyBufferToImage)(commands, staging.vulkan.handle, target.handle,
                                        target.layout, 1, &all);
    };
    target.ready = submit(record, target.ready);
}

void Application::wait(const VulkanSync& point) const {
    if (point.semaphore == VK_NULL_HANDLE) return;
    const VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
    EXPECT_EQ(VK(*this, WaitSemaphores)(vulkan.device, &info, UINT64_MAX), VK_SUCCESS);
}

void Application::signal(const VulkanSync& point) const {
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                     point.semaphore, point.value};
    check(VK(*this, SignalSemaphore)(vulkan.device, &info));
}

std::vector<std::string> Application::take_messages() {
    const std::scoped_lock lock(messages_mutex_);
    return std::exchange(messages_, {});
}

}  // namespace pumice
