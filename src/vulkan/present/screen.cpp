#include "vulkan/present/screen.hpp"

#include <utility>

#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

GlfwWindow open_window(const Context& context, Screen::Size size, const std::string& title) {
    require_vulkan();
    GlfwWindow::connect();
    require_graphics(context, "open a window");
    return {size, title};
}

}  // namespace

Screen::Screen(std::shared_ptr<Context> context, Size size, const std::string& title)
    : window_(open_window(*context, size, title)),
      swapchain_(std::move(context), window_.surface()) {}

bool Screen::poll(double seconds) { return window_.poll(seconds) || !swapchain_.matches(size()); }

}  // namespace pumice::vulkan
