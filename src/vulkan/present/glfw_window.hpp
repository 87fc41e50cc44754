#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "vulkan/device/api.hpp"

struct GLFWwindow;

namespace pumice::vulkan {

/// A GlfwWindow is a window on the desktop, with its Vulkan surface. It is the only user of GLFW,
/// which is loaded at run time, so that pumice works on machines that lack it.
class GlfwWindow {
public:
    using Size = std::array<std::uint32_t, 2>;

    /// Loads GLFW and connects to the display, or throws an Error that says why it cannot.
    static void connect();

    /// Opens a window of this width and height, scaled down if it would not fit on the display.
    GlfwWindow(Size size, const std::string& title);
    GlfwWindow(const GlfwWindow&) = delete;
    GlfwWindow& operator=(const GlfwWindow&) = delete;
    ~GlfwWindow();

    VkSurfaceKHR surface() const { return surface_; }
    /// Returns the size in pixels, as of the last `poll`. It is zero while minimized.
    Size size() const;
    /// Handles events, waiting at most this long for one. Returns whether the window system has
    /// asked for the contents to be drawn again.
    bool poll(double seconds);
    /// Returns whether the user has closed the window, or pressed Escape or Q.
    bool close_requested() const;

private:
    GLFWwindow* window_ = nullptr;
    VkSurfaceKHR surface_ = VK_NULL_HANDLE;
    bool needs_redraw_ = false;
};

}  // namespace pumice::vulkan
