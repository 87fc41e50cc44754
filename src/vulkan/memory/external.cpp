#include "vulkan/memory/external.hpp"

#include <bit>

#include "vulkan/device/context.hpp"

namespace pumice::vulkan {

bool can_export_memory(const DeviceInfo& device) {
    return device.has(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
}

int export_memory(const Context& context, AllocationId allocation, std::string_view action) {
    const VkMemoryGetFdInfoKHR request{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                       std::bit_cast<VkDeviceMemory>(allocation),
                                       VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    int file = -1;
    check(context.api().GetMemoryFdKHR(context.api().device, &request, &file), action);
    return file;
}

}  // namespace pumice::vulkan
