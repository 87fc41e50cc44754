#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "vulkan/device/api.hpp"

struct GLFWwindow;

namespace pumice::vulkan {

struct PhysicalDevice;

/// A WindowInput is the state of the mouse and the keyboard after a poll.
struct WindowInput {
    /// A place in the window's pixels, from its top left corner.
    using Point = std::array<double, 2>;

    /// Where the pointer was last seen.
    std::optional<Point> pointer;
    /// Where the left button went down, and where it came up, if it did since the poll before.
    std::optional<Point> click, release;
    /// Whether the left, the right and the middle button are down.
    std::array<bool, 3> buttons{};
    /// The steps that the wheel has turned away from the user since the poll before.
    double wheel = 0;
    /// The names of the keys that are down, and of those that went down since the poll before.
    std::vector<std::string> held_keys, pressed_keys;
};

/// A GlfwWindow is a window on the desktop, with its Vulkan surface. It is the only user of GLFW,
/// which is loaded at run time, so that pumice works on machines that lack it.
class GlfwWindow {
public:
    using Size = std::array<std::uint32_t, 2>;

    /// Loads GLFW and connects to the display, or throws an Error that says why it cannot.
    static void connect();

    /// Opens a window of this width and height, scaled down if it would not fit on the display.
    /// Its surface belongs to the instance of `device`.
    GlfwWindow(const PhysicalDevice& device, Size size, const std::string& title);
    GlfwWindow(const GlfwWindow&) = delete;
    GlfwWindow& operator=(const GlfwWindow&) = delete;
    ~GlfwWindow();

    VkSurfaceKHR surface() const { return surface_; }
    /// Returns the size in pixels, as of the last `poll`. It is zero while minimized.
    Size size() const;
    /// Handles events, waiting at most this long for one. Returns whether the window system has
    /// asked for the contents to be drawn again.
    bool poll(double seconds);
    /// Returns the input as of the last `poll`.
    const WindowInput& input() const { return input_; }
    /// Returns whether the user has closed the window, or pressed Escape or Q.
    bool close_requested() const;

private:
    static GlfwWindow& of(GLFWwindow* window);
    void set_callbacks();
    void collect_input();

    VkInstance instance_;
    PFN_vkDestroySurfaceKHR destroy_surface_;
    GLFWwindow* window_ = nullptr;
    VkSurfaceKHR surface_ = VK_NULL_HANDLE;
    bool needs_redraw_ = false;
    WindowInput input_;
    /// What the callbacks have seen, also during the polls of other windows. Its points are in the
    /// window system's units, which may be larger than pixels.
    WindowInput pending_;
    /// GLFW's codes of the keys that are down.
    std::set<int> held_keys_;
};

}  // namespace pumice::vulkan
