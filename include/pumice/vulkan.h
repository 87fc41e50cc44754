#ifndef PUMICE_VULKAN_H
#define PUMICE_VULKAN_H

// The C API for sharing a device, buffers and images with a program that uses Vulkan itself. It
// follows the rules of pumice.h. Each function calls one of vulkan.hpp, which says more about it,
// and docs/vulkan.md is the manual of both.
//
// At any time a buffer or an image belongs to one side. pumice has it once it is wrapped or taken
// back, which makes pumice's later work wait for yours. You have it once it is handed out, which
// says what to wait for. In between, pumice refuses to use it.
//
// The structs of a device, a buffer and an image pass both ways, so their sizes are fixed. Later
// versions will extend them only through `next`.

#include <vulkan/vulkan_core.h>

#include "pumice/pumice.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Devices ----

/// Takes or releases the lock of a queue, and returns PUMICE_OK if it did.
typedef pumice_status (*pumice_vulkan_queue_callback)(void* user_data);

/// This is a VkDevice with all that is needed to use one of its queues.
typedef struct pumice_vulkan_device {
    const void* next;
    VkInstance instance;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    uint32_t api_version;      ///< That of the instance's VkApplicationInfo: 1.2 or later.
    uint32_t has_debug_utils;  ///< Whether the instance has VK_EXT_debug_utils enabled.
    VkPhysicalDevice physical_device;

    VkDevice device;
    /// What `device` was created with. pumice uses no feature or extension that this leaves off.
    const VkDeviceCreateInfo* create_info;
    VkQueue queue;  ///< It must take compute commands.
    uint32_t queue_family;
    /// Whoever uses the queue does so between calls of these two, and does not call pumice
    /// meanwhile. Both may be null if you never call pumice while another thread uses the queue.
    pumice_vulkan_queue_callback lock_queue;
    pumice_vulkan_queue_callback unlock_queue;
    void* user_data;
} pumice_vulkan_device;

/// This holds the features and extensions that pumice asks of a device.
typedef struct pumice_vulkan_needs pumice_vulkan_needs;

typedef struct pumice_vulkan_needs_info {
    pumice_strings required;  ///< Without these, a device cannot be adopted.
    pumice_strings wanted;    ///< The others that the physical device has and pumice can use.
    /// This enables all of those and one queue. Pass it to vkCreateDevice, or merge it into yours.
    const VkDeviceCreateInfo* create_info;
} pumice_vulkan_needs_info;

/// Finds what pumice asks of a device that has yet to be created, less the names in `disable`,
/// which may be null. Only the fields up to `physical_device` need be set.
PUMICE_C_API pumice_status pumice_vulkan_needs_create(const pumice_vulkan_device* vulkan,
                                                      const pumice_strings* disable,
                                                      pumice_vulkan_needs** needs);
PUMICE_C_API pumice_status pumice_vulkan_needs_get_info(const pumice_vulkan_needs* needs,
                                                        pumice_vulkan_needs_info* info,
                                                        uint64_t info_size);
PUMICE_C_API void pumice_vulkan_needs_release(pumice_vulkan_needs* needs);

/// Gives a device that runs on your VkDevice and queue. pumice uses the handles, the callbacks and
/// `user_data` until the next function is called, or until all that was made on the device is gone.
/// It leaves the features in `disable` unused, which may be null.
PUMICE_C_API pumice_status pumice_vulkan_adopt_device(const pumice_vulkan_device* vulkan,
                                                      const pumice_strings* disable,
                                                      pumice_device** device);
/// Waits for pumice's work on an adopted device, and destroys every Vulkan object that pumice has
/// made on it, so that you can destroy the VkDevice. pumice's handles, `device` included, must
/// still be released, at any time; using them gives PUMICE_ERROR_DEVICE. No other thread may be
/// using them, and your own work must have finished with what pumice has handed out.
PUMICE_C_API pumice_status pumice_vulkan_release_device(const pumice_device* device);
/// Describes any device, with callbacks for the lock that pumice takes around its queue.
PUMICE_C_API pumice_status pumice_vulkan_get_device(const pumice_device* device,
                                                    pumice_vulkan_device* vulkan,
                                                    uint64_t vulkan_size);

// ---- Buffers and images ----

/// This says when some work will have finished: when a timeline semaphore reaches `value`. From
/// you, it may also be a binary semaphore, or none for work that has finished or has been submitted
/// to the queue that pumice uses.
typedef struct pumice_vulkan_sync {
    VkSemaphore semaphore;
    uint64_t value;
} pumice_vulkan_sync;

/// This is a range of a VkBuffer, as it passes from one side to the other.
typedef struct pumice_vulkan_buffer {
    const void* next;
    VkBuffer handle;
    VkDeviceSize buffer_size;  ///< This and `usage` are those of the VkBufferCreateInfo.
    VkBufferUsageFlags usage;
    VkDeviceSize offset;
    VkDeviceSize size;         ///< To wrap the rest of the buffer, it may be 0 or VK_WHOLE_SIZE.
    pumice_vulkan_sync ready;  ///< What the receiving side must wait for.
} pumice_vulkan_buffer;

/// This is a whole VkImage, as it passes from one side to the other.
typedef struct pumice_vulkan_image {
    const void* next;
    VkImage handle;
    /// The fields up to `usage` are those of the VkImageCreateInfo, and have no defaults.
    VkImageCreateFlags flags;
    VkImageType type;
    VkFormat format;
    VkExtent3D extent;
    uint32_t mips;
    uint32_t layers;
    VkSampleCountFlagBits samples;
    VkImageTiling tiling;
    VkImageUsageFlags usage;
    /// The layout of all its levels and layers once it is `ready`. Zero is
    /// VK_IMAGE_LAYOUT_UNDEFINED, which discards its contents.
    VkImageLayout layout;
    pumice_vulkan_sync ready;  ///< What the receiving side must wait for.
} pumice_vulkan_image;

/// Gives a buffer for a range of yours, which pumice never frees. It is a packed array, or untyped
/// if `scalar`, `type` and `ndim` are all zero. Hand it out before you use or destroy the VkBuffer.
PUMICE_C_API pumice_status pumice_vulkan_wrap_buffer(const pumice_device* device,
                                                     const pumice_vulkan_buffer* vulkan,
                                                     pumice_scalar scalar, const pumice_type* type,
                                                     const uint64_t* shape, uint32_t ndim,
                                                     pumice_buffer** buffer);
/// Gives a texture for an image of yours, on the same terms.
PUMICE_C_API pumice_status pumice_vulkan_wrap_image(const pumice_device* device,
                                                    const pumice_vulkan_image* vulkan,
                                                    pumice_texture** texture);

/// Submits the work so far, and gives you a contiguous buffer, with all others that share its
/// memory. The VkBuffer stays valid until the buffer has been taken back and released. If it is
/// released without being taken back, its memory is kept until the device closes.
PUMICE_C_API pumice_status pumice_vulkan_hand_out_buffer(const pumice_buffer* buffer,
                                                         pumice_vulkan_buffer* vulkan,
                                                         uint64_t vulkan_size);
/// Gives you a whole texture in the same way, in this layout.
PUMICE_C_API pumice_status pumice_vulkan_hand_out_texture(const pumice_texture* texture,
                                                          VkImageLayout layout,
                                                          pumice_vulkan_image* vulkan,
                                                          uint64_t vulkan_size);

/// Lets pumice use a buffer again, once your work is `done`. Null stands for no semaphore.
PUMICE_C_API pumice_status pumice_vulkan_take_back_buffer(const pumice_buffer* buffer,
                                                          const pumice_vulkan_sync* done);
/// Does the same for a texture, which your work leaves in `layout`.
PUMICE_C_API pumice_status pumice_vulkan_take_back_texture(const pumice_texture* texture,
                                                           VkImageLayout layout,
                                                           const pumice_vulkan_sync* done);

#ifdef __cplusplus
}
#endif

#endif
