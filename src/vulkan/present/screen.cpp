#include "vulkan/present/screen.hpp"

#include <utility>

#include "pumice/error.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

GlfwWindow open_window(const Context& context, Screen::Size size, const std::string& title) {
    require_vulkan();
    if (context.is_adopted()) {
        throw FeatureError(
            "Cannot open a window on an application's VkDevice. Hand the Texture out, and present "
            "it in the application's own window.");
    }
    GlfwWindow::connect();
    require_graphics(context, "open a window");
    return {context.physical(), size, title};
}

}  // namespace

Screen::Screen(std::shared_ptr<Context> context, Size size, const std::string& title)
    : window_(open_window(*context, size, title)),
      swapchain_(std::move(context), window_.surface()) {}

Screen::~Screen() {
    // SwiftShader asks the X server to attach a new swapchain's shared memory, and does not wait.
    // If the swapchain is destroyed first, the server sends an error, on which Xlib ends the
    // process. Asking for the window's size waits until the server has handled all earlier
    // requests.
    if (may_call_vulkan()) static_cast<void>(window_.size());
}

bool Screen::poll(double seconds) { return window_.poll(seconds) || !swapchain_.matches(size()); }

}  // namespace pumice::vulkan
