#pragma once

// Vulkan's functions, fetched at run time so that pumice loads on a machine with no driver.

#define VK_NO_PROTOTYPES
#define VK_ENABLE_BETA_EXTENSIONS  // VK_KHR_portability_subset is provisional.
#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::vulkan {

#define PUMICE_INSTANCE_FUNCTIONS(X)                                    \
    X(CreateDebugUtilsMessengerEXT)                                     \
    X(CreateDevice)                                                     \
    X(DestroyInstance)                                                  \
    X(DestroySurfaceKHR)                                                \
    X(EnumerateDeviceExtensionProperties)                               \
    X(EnumeratePhysicalDevices)                                         \
    X(GetDeviceProcAddr)                                                \
    X(GetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV) \
    X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR)                  \
    X(GetPhysicalDeviceFeatures2)                                       \
    X(GetPhysicalDeviceFormatProperties2)                               \
    X(GetPhysicalDeviceImageFormatProperties)                           \
    X(GetPhysicalDeviceMemoryProperties)                                \
    X(GetPhysicalDeviceProperties)                                      \
    X(GetPhysicalDeviceProperties2)                                     \
    X(GetPhysicalDeviceQueueFamilyProperties)                           \
    X(GetPhysicalDeviceSurfaceCapabilitiesKHR)                          \
    X(GetPhysicalDeviceSurfaceFormatsKHR)                               \
    X(GetPhysicalDeviceSurfaceSupportKHR)

#define PUMICE_DEVICE_FUNCTIONS(X)         \
    X(AcquireNextImageKHR)                 \
    X(AllocateCommandBuffers)              \
    X(AllocateDescriptorSets)              \
    X(BeginCommandBuffer)                  \
    X(CmdBeginRenderPass)                  \
    X(CmdBindDescriptorSets)               \
    X(CmdBindPipeline)                     \
    X(CmdBlitImage)                        \
    X(CmdClearColorImage)                  \
    X(CmdClearDepthStencilImage)           \
    X(CmdCopyBuffer)                       \
    X(CmdCopyBufferToImage)                \
    X(CmdCopyImage)                        \
    X(CmdCopyImageToBuffer)                \
    X(CmdDispatch)                         \
    X(CmdDispatchIndirect)                 \
    X(CmdDraw)                             \
    X(CmdEndRenderPass)                    \
    X(CmdFillBuffer)                       \
    X(CmdPipelineBarrier)                  \
    X(CmdPushConstants)                    \
    X(CmdPushDescriptorSetWithTemplateKHR) \
    X(CmdResetQueryPool)                   \
    X(CmdWriteTimestamp)                   \
    X(CreateBuffer)                        \
    X(CreateBufferView)                    \
    X(CreateCommandPool)                   \
    X(CreateComputePipelines)              \
    X(CreateDescriptorPool)                \
    X(CreateDescriptorSetLayout)           \
    X(CreateDescriptorUpdateTemplate)      \
    X(CreateFence)                         \
    X(CreateFramebuffer)                   \
    X(CreateGraphicsPipelines)             \
    X(CreateImage)                         \
    X(CreateImageView)                     \
    X(CreatePipelineCache)                 \
    X(CreatePipelineLayout)                \
    X(CreateQueryPool)                     \
    X(CreateRenderPass)                    \
    X(CreateSampler)                       \
    X(CreateSemaphore)                     \
    X(CreateShaderModule)                  \
    X(CreateSwapchainKHR)                  \
    X(DestroyBuffer)                       \
    X(DestroyBufferView)                   \
    X(DestroyCommandPool)                  \
    X(DestroyDescriptorPool)               \
    X(DestroyDescriptorSetLayout)          \
    X(DestroyDescriptorUpdateTemplate)     \
    X(DestroyDevice)                       \
    X(DestroyFence)                        \
    X(DestroyFramebuffer)                  \
    X(DestroyImage)                        \
    X(DestroyImageView)                    \
    X(DestroyPipeline)                     \
    X(DestroyPipelineCache)                \
    X(DestroyPipelineLayout)               \
    X(DestroyQueryPool)                    \
    X(DestroyRenderPass)                   \
    X(DestroySampler)                      \
    X(DestroySemaphore)                    \
    X(DestroyShaderModule)                 \
    X(DestroySwapchainKHR)                 \
    X(DeviceWaitIdle)                      \
    X(EndCommandBuffer)                    \
    X(GetBufferDeviceAddress)              \
    X(GetBufferMemoryRequirements2)        \
    X(GetDeviceQueue)                      \
    X(GetImageMemoryRequirements2)         \
    X(GetMemoryFdKHR)                      \
    X(GetPipelineCacheData)                \
    X(GetQueryPoolResults)                 \
    X(GetSemaphoreCounterValue)            \
    X(GetSwapchainImagesKHR)               \
    X(QueueBindSparse)                     \
    X(QueuePresentKHR)                     \
    X(QueueSubmit)                         \
    X(QueueWaitIdle)                       \
    X(ResetCommandPool)                    \
    X(ResetDescriptorPool)                 \
    X(ResetFences)                         \
    X(SetDebugUtilsObjectNameEXT)          \
    X(UpdateDescriptorSetWithTemplate)     \
    X(WaitForFences)                       \
    X(WaitSemaphores)

#define PUMICE_DECLARE_FUNCTION(name) PFN_vk##name name = nullptr;

/// This is the table of instance-level functions. Those of an extension that is not enabled are
/// null.
struct InstanceApi {
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr = nullptr;
    PUMICE_INSTANCE_FUNCTIONS(PUMICE_DECLARE_FUNCTION)
};

/// This is a VkDevice with its own table of functions, which skip the loader's dispatch.
struct DeviceApi {
    VkDevice device = VK_NULL_HANDLE;
    PUMICE_DEVICE_FUNCTIONS(PUMICE_DECLARE_FUNCTION)
};

#undef PUMICE_DECLARE_FUNCTION

/// Returns "Cannot <action>: <what the result means>".
std::string failure_message(VkResult result, std::string_view action);
/// Throws a DeviceError with that message.
[[noreturn]] void fail(VkResult result, std::string_view action);

/// Calls `fail` if the result is an error code.
inline void check(VkResult result, std::string_view action) {
    if (result < VK_SUCCESS) fail(result, action);
}

/// Runs Vulkan's two-call protocol: `list(&count, items)`. Items start as copies of `blank`.
template <class T, class List>
std::vector<T> enumerate(const List& list, std::string_view action, const T& blank = {}) {
    std::uint32_t count = 0;
    check(list(&count, static_cast<T*>(nullptr)), action);
    std::vector<T> items(count, blank);
    check(list(&count, items.data()), action);
    items.resize(count);
    return items;
}

}  // namespace pumice::vulkan
