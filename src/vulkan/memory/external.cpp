#include "vulkan/memory/external.hpp"

#include <bit>

#include "vulkan/device/context.hpp"
#include "vulkan/memory/export_handles.hpp"

namespace pumice::vulkan {

bool can_export_memory(const DeviceInfo& device) { return device.has(export_extension); }

int export_memory(const Context& context, AllocationId allocation, std::string_view action) {
    VkMemoryGetFdInfoKHR request{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                 std::bit_cast<VkDeviceMemory>(allocation), export_handle_type};
    if constexpr (platform::exports_win32_handles) {
        // Vulkan declares this call only beside windows.h. Its request has the same members.
        using GetHandle = VkResult(VKAPI_PTR*)(VkDevice, const void*, std::intptr_t*);
        const auto get_handle =
            reinterpret_cast<GetHandle>(context.physical().api.GetDeviceProcAddr(
                context.api().device, "vkGetMemoryWin32HandleKHR"));
        request.sType = VK_STRUCTURE_TYPE_MEMORY_GET_WIN32_HANDLE_INFO_KHR;
        std::intptr_t handle = 0;
        check(get_handle(context.api().device, &request, &handle), action);
        return static_cast<int>(handle);
    }
    int file = -1;
    check(context.api().GetMemoryFdKHR(context.api().device, &request, &file), action);
    return file;
}

}  // namespace pumice::vulkan
