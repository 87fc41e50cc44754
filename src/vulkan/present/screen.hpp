#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "vulkan/memory/image.hpp"
#include "vulkan/present/glfw_window.hpp"
#include "vulkan/present/swapchain.hpp"

namespace pumice::vulkan {

/// A Screen shows images in a window on the desktop. It joins a GlfwWindow and a Swapchain.
class Screen {
public:
    using Size = std::array<std::uint32_t, 2>;

    /// Loads GLFW and connects to the display, or throws an Error that says why it cannot.
    static void connect() { GlfwWindow::connect(); }

    /// Opens a window of this width and height, scaled down if it would not fit on the display.
    Screen(std::shared_ptr<Context> context, Size size, const std::string& title);
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    /// Returns the size in pixels, as of the last `poll`. It is zero while minimized.
    Size size() const { return window_.size(); }
    /// Shows a 2D image of that size, and waits until it has been queued for presentation.
    void present(Image& image) { swapchain_.present(image); }
    /// Handles events, waiting at most this long for one. Returns whether to present again.
    bool poll(double seconds);
    /// Returns the mouse and the keys as of the last `poll`.
    const WindowInput& input() const { return window_.input(); }
    /// Returns whether the user has closed the window, or pressed Escape or Q.
    bool closing() const { return window_.close_requested(); }

private:
    GlfwWindow window_;
    Swapchain swapchain_;
};

}  // namespace pumice::vulkan
