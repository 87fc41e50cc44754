#include "vulkan/device/api.hpp"

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::vulkan {
namespace {

std::string meaning(VkResult result) {
    switch (result) {
        case VK_ERROR_OUT_OF_HOST_MEMORY:
            return "the host is out of memory. Free some, or work on smaller pieces.";
        case VK_ERROR_OUT_OF_DEVICE_MEMORY:
            return "the device is out of memory. Drop Buffers and Textures that are no longer "
                   "needed, or work on smaller pieces.";
        case VK_ERROR_DEVICE_LOST:
            return "the device was lost. Usually a shader ran longer than the driver allows, or "
                   "followed a bad pointer. Split long work into several dispatches, and open a "
                   "new Device.";
        case VK_ERROR_LAYER_NOT_PRESENT:
            return "Vulkan's validation layer is not installed. Install it "
                   "(vulkan-validationlayers on Debian and Ubuntu), or unset PUMICE_VALIDATE.";
        case VK_ERROR_INITIALIZATION_FAILED:
            return "the driver failed to initialize. Check that it is installed and matches the "
                   "kernel's, for example with vulkaninfo.";
        default:
            return text::cat("the driver answered with VkResult ", static_cast<int>(result), ".");
    }
}

}  // namespace

std::string failure_message(VkResult result, std::string_view action) {
    return text::cat("Cannot ", action, ": ", meaning(result));
}

void fail(VkResult result, std::string_view action) {
    throw DeviceError(failure_message(result, action));
}

}  // namespace pumice::vulkan
