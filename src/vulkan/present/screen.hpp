#pragma once

// A GLFW window that shows images. GLFW is loaded when the first one opens.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "vulkan/memory/image.hpp"

struct GLFWwindow;

namespace pumice::vulkan {

class Screen {
public:
    using Size = std::array<std::uint32_t, 2>;

    /// Loads GLFW and connects to the display, or throws an Error that says why it cannot.
    static void connect();

    /// Smaller than `size`, in proportion, if the display is.
    Screen(std::shared_ptr<Context> context, Size size, const std::string& title);
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    /// In pixels, as of the last `poll`. It is zero while the window is minimized.
    Size size() const;
    /// Shows a 2D image of that size, and waits until it has been handed over.
    void present(Image& image);
    /// Handles events, waiting this long at most for one. Returns whether to present again.
    bool poll(double seconds);
    /// Whether the user has closed the window, or pressed Escape or Q.
    bool closing() const;

private:
    void open(Size size, const std::string& title);
    void close() noexcept;
    void make_swapchain(Size size);
    void copy_to(VkImage target, Image& image);

    std::shared_ptr<Context> context_;
    GLFWwindow* window_ = nullptr;
    VkSurfaceKHR surface_ = VK_NULL_HANDLE;
    VkSwapchainKHR swapchain_ = VK_NULL_HANDLE;
    VkFence acquired_ = VK_NULL_HANDLE;
    std::vector<VkImage> images_;
    Size extent_{};
    bool outdated_ = true, damaged_ = false;
};

}  // namespace pumice::vulkan
