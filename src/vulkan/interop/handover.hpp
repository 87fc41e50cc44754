#pragma once

// Passing buffers and images between pumice and an application that uses the same VkDevice.
//
// The stream cannot see the application's commands, so a resource belongs to one side at a time.
// While it `is_handed_out`, every command, replay and access through a mapping refuses it. Each
// change of side records a barrier against all work on the queue. Handing out then submits the
// batch, and gives its ticket. Taking back first makes the queue wait for the application's
// semaphore, and its batch counts as a write, which the host's reads and writes wait for.
//
// Barriers, deferred work and the checks for overlap all go by the identity of a Memory or an
// Image. So a device has one of those for each handle, however often the handle is wrapped.

#include "vulkan/memory/image.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice {
struct VulkanBuffer;
struct VulkanImage;
struct VulkanSync;
}  // namespace pumice

namespace pumice::vulkan {

/// Checks the description of an application's buffer, and returns the Memory for all of it. Call
/// `receive` before it is used.
MemoryPtr wrapped_memory(const std::shared_ptr<Context>& context, const VulkanBuffer& buffer);
void receive(Memory& memory, const VulkanSync& done);

/// Checks the description of an application's image, and returns it with a `texel_size` of 0.
ImageDescription description_of(const VulkanImage& image);
/// Returns the Image for an application's, ready to be used.
ImagePtr wrap_image(const std::shared_ptr<Context>& context, const VulkanImage& image,
                    const ImageDescription& description);

/// The memory must not be deferred.
VulkanBuffer hand_out(const Region& region);
VulkanImage hand_out(Image& image, VkImageLayout layout);

void take_back(Memory& memory, const VulkanSync& done);
void take_back(Image& image, VkImageLayout layout, const VulkanSync& done);

}  // namespace pumice::vulkan
