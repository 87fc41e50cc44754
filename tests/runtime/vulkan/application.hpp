#pragma once

// A small program in plain Vulkan, for the tests of pumice/vulkan.hpp.

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "pumice/pumice.hpp"
#include "pumice/vulkan.hpp"
#include "runtime/steps.hpp"

/// This gives a function of Vulkan's, through an Application's instance.
#define VK(application, name) (application).find<PFN_vk##name>("vk" #name)

namespace pumice {

constexpr VkBufferUsageFlags transfer_usage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkBufferUsageFlags storage_usage = transfer_usage | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
constexpr VkBufferUsageFlags array_usage =
    storage_usage | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

/// A MappedBuffer is a VkBuffer in coherent memory.
struct MappedBuffer {
    VulkanBuffer vulkan;
    std::span<std::uint32_t> words;

    Words contents() const { return {words.begin(), words.end()}; }
};

/// An Application has a VkDevice on the physical device that pumice would choose. Under
/// `PUMICE_VALIDATE=1` it also has an instance of its own, and fails the test if the validation
/// layer reports anything, up to the destruction of that instance. It records no barrier unless it
/// is told to, so all ordering comes from pumice.
class Application {
public:
    /// This says which features the device has.
    enum class Features : std::uint8_t { none, required, wanted };

    explicit Application(Features features = Features::wanted);
    /// Uses a VkDevice that exists already.
    explicit Application(VulkanDevice shared);
    Application(const Application&) = delete;
    Application& operator=(const Application&) = delete;
    ~Application();

    template <class Function>
    Function find(const char* name) const {
        return reinterpret_cast<Function>(vulkan.get_instance_proc_addr(vulkan.instance, name));
    }

    MappedBuffer buffer(const Words& contents, VkBufferUsageFlags usage = array_usage);
    /// Makes an image of 32-bit unsigned integers, in the undefined layout.
    VulkanImage image(VkExtent2D size, VkImageUsageFlags usage, std::uint32_t layers = 1);
    VkSemaphore timeline();

    /// Submits commands that run `after` some work, and returns when they will have finished.
    VulkanSync submit(const std::function<void(VkCommandBuffer)>& record,
                      const VulkanSync& after = {});
    /// Submits a copy of all of `source`'s range to the start of `target`'s, once both are ready.
    VulkanSync copy(const VulkanBuffer& source, const VulkanBuffer& target);
    /// Returns the words of a buffer's range or of an image, once it is ready.
    Words read(const VulkanBuffer& source);
    Words read(const VulkanImage& source);
    /// Submits an upload to an image in any layout, and updates its `layout` and `ready`.
    void write(VulkanImage& target, const Words& texels);
    void wait(const VulkanSync& point) const;
    void signal(const VulkanSync& point) const;

    bool validates() const { return messenger_ != VK_NULL_HANDLE; }
    /// Returns what the validation layer has reported since the last call.
    std::vector<std::string> take_messages();

    VulkanDevice vulkan;
    /// The number of times that the queue has been locked.
    std::uint64_t lock_count = 0;

private:
    void create_instance(const DeviceInfo& wanted);
    void create_device(Features features);
    VkDeviceMemory allocate(const VkMemoryRequirements& requirements, VkMemoryPropertyFlags flags,
                            bool has_address);
    Words download(std::size_t words, const VulkanSync& ready,
                   const std::function<void(VkCommandBuffer, VkBuffer)>& copy);

    std::mutex queue_mutex_, messages_mutex_;
    std::vector<std::string> messages_;
    VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
    /// These destroy what the Application has made, and run in reverse.
    std::vector<std::function<void()>> cleanups_;
    VulkanNeeds needs_;
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline_feature_{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
    VkDeviceCreateInfo create_info_{};
    VulkanSync submitted_;
};

}  // namespace pumice
