#pragma once

// Sharing a device, buffers and images with a program that uses Vulkan itself. This is the one C++
// header that needs Vulkan's, so pumice.hpp does not include it. docs/vulkan.md is its manual.
//
// At any time a buffer or an image belongs to one side. pumice has it after `wrap_buffer`,
// `wrap_image` or `take_back`, which make pumice's later work wait for the application's. The
// application has it after `hand_out`, which says what to wait for. In between, pumice refuses to
// use it. None of these calls can be part of a Graph.

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/texture.hpp"

namespace pumice {

/// A VulkanDevice is a VkDevice with all that is needed to use one of its queues.
struct VulkanDevice {
    VkInstance instance = VK_NULL_HANDLE;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
    /// The instance's VkApplicationInfo::apiVersion, which must be 1.2 or later.
    std::uint32_t api_version = 0;
    /// Whether the instance has VK_EXT_debug_utils enabled, so that pumice may name its objects.
    bool has_debug_utils = false;
    VkPhysicalDevice physical_device = VK_NULL_HANDLE;

    VkDevice device = VK_NULL_HANDLE;
    /// What `device` was created with. pumice uses no feature or extension that this leaves off.
    const VkDeviceCreateInfo* create_info = nullptr;
    /// A queue that takes compute commands, and its family.
    VkQueue queue = VK_NULL_HANDLE;
    std::uint32_t queue_family = 0;
    /// Whoever uses the queue does so between calls of these two, and does not call pumice
    /// meanwhile. pumice uses the queue only during calls of its functions, so an application that
    /// never makes such a call while another thread uses the queue can leave both empty.
    std::function<void()> lock_queue{}, unlock_queue{};
};

/// VulkanNeeds are the features and extensions that pumice asks of a device, by their Vulkan names.
struct VulkanNeeds {
    /// Without these, `adopt_device` fails.
    std::vector<std::string> required;
    /// These are the others that the physical device has and pumice can use. Without one, a shader
    /// that needs it is refused, and pumice's own kernels take another way.
    std::vector<std::string> wanted;
    /// This enables all of those and one queue. Pass it to vkCreateDevice, or merge it into yours.
    std::shared_ptr<const VkDeviceCreateInfo> create_info;
};

/// Returns what pumice asks of a device that has yet to be created, less `options.disable`. Only
/// the members up to `physical_device` need be set.
PUMICE_API VulkanNeeds vulkan_needs(const VulkanDevice& vulkan, const DeviceOptions& options = {});

/// Returns a Device that runs on an application's VkDevice and queue. pumice never destroys them,
/// and waits only for its own submissions. `create_info` is read only during this call. Throws a
/// FeatureError that names any required feature that is not enabled.
PUMICE_API Device adopt_device(const VulkanDevice& vulkan, const DeviceOptions& options = {});

/// Waits for pumice's work on an adopted device, and destroys every Vulkan object that pumice has
/// made on it, so that the application can destroy its VkDevice. Buffers, Kernels and other objects
/// may outlive this call, and throw a DeviceError if they are used. No other thread may be using
/// them, and the application's own work must have finished with pumice's handles and semaphore. If
/// the last work fails, its error is thrown once the device has been released.
PUMICE_API void release_device(const Device& device);

/// Returns the handles of any Device, with functions that take and release its queue's lock. The
/// result keeps the Device open.
PUMICE_API VulkanDevice vulkan_device(const Device& device);

/// A VulkanSync says when some work on the device will have finished: when a timeline semaphore
/// reaches `value`. From the application, it may also be a binary semaphore, or none at all for
/// work that has finished or has been submitted to the queue that pumice uses.
struct VulkanSync {
    VkSemaphore semaphore = VK_NULL_HANDLE;
    std::uint64_t value = 0;
};

/// A VulkanBuffer is a range of a VkBuffer, as it passes from one side to the other.
struct VulkanBuffer {
    VkBuffer handle = VK_NULL_HANDLE;
    /// The size and the usage of the whole VkBuffer, as in its VkBufferCreateInfo. One of pumice's
    /// may be longer.
    VkDeviceSize buffer_size = 0;
    VkBufferUsageFlags usage = 0;
    /// The range in bytes. To wrap the rest of the buffer, `size` may be 0 or VK_WHOLE_SIZE.
    VkDeviceSize offset = 0, size = 0;
    /// What the receiving side must wait for.
    VulkanSync ready{};
};

/// A VulkanImage is a whole VkImage, as it passes from one side to the other.
struct VulkanImage {
    VkImage handle = VK_NULL_HANDLE;
    /// The members up to `usage` are those of its VkImageCreateInfo.
    VkImageCreateFlags flags = 0;
    VkImageType type = VK_IMAGE_TYPE_2D;
    VkFormat format = VK_FORMAT_UNDEFINED;
    VkExtent3D extent{};
    std::uint32_t mips = 1, layers = 1;
    VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
    VkImageTiling tiling = VK_IMAGE_TILING_OPTIMAL;
    VkImageUsageFlags usage = 0;
    /// The layout of all its levels and layers once it is `ready`.
    VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
    /// What the receiving side must wait for.
    VulkanSync ready{};
};

/// Returns an untyped Buffer for a range of an application's VkBuffer, which pumice never frees.
/// Hand it out before the application uses or destroys the VkBuffer. All wraps of one handle are
/// views of one memory. An operation that needs a usage flag which it lacks throws a BindingError.
PUMICE_API Buffer wrap_buffer(const VulkanBuffer& buffer, const Device& device);
/// Returns the start of the range as a packed array.
PUMICE_API Buffer wrap_buffer(const VulkanBuffer& buffer, const Shape& shape,
                              const TypePtr& element, const Device& device);

/// Returns a Texture for an application's VkImage, on the same terms. pumice keeps the image in
/// VK_IMAGE_LAYOUT_GENERAL. If the image has been wrapped and handed out before, the earlier
/// Texture cannot be taken back any more.
PUMICE_API Texture wrap_image(const VulkanImage& image, const Device& device);

/// Gives the application a contiguous Buffer, with all others that share its memory. This submits
/// all the work so far, including the deferred array operations that compute or read the Buffer.
/// Later submissions to pumice's queue need no barrier and no semaphore.
///
/// The handle stays valid until the Buffer has been taken back and dropped. If it is dropped
/// without being taken back, its memory is kept until the Device closes or is released.
PUMICE_API VulkanBuffer hand_out(const Buffer& buffer);
/// Gives the application a whole Texture in the same way, in this layout.
PUMICE_API VulkanImage hand_out(const Texture& texture,
                                VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL);

/// Lets pumice use a Buffer again. All of pumice's later work, on the host as well, waits until the
/// application's is `done`.
PUMICE_API void take_back(const Buffer& buffer, const VulkanSync& done = {});
/// Does the same for a Texture, which the application's work leaves in `layout`.
PUMICE_API void take_back(const Texture& texture, VkImageLayout layout,
                          const VulkanSync& done = {});

}  // namespace pumice
