#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "vulkan/memory/image.hpp"

namespace pumice::vulkan {

/// A Swapchain presents images on a surface, by blitting each one to a swapchain image. The host
/// waits at every step, so it needs no semaphores, and has at most one frame in flight.
class Swapchain {
public:
    using Size = std::array<std::uint32_t, 2>;

    /// Throws a FeatureError if the device cannot present on the surface, which must outlive this.
    Swapchain(std::shared_ptr<Context> context, VkSurfaceKHR surface);
    Swapchain(const Swapchain&) = delete;
    Swapchain& operator=(const Swapchain&) = delete;
    ~Swapchain();

    /// Presents a 2D image, first recreating the swapchain if it does not match the image's size.
    /// If the surface has changed meanwhile, the image is skipped, and `matches` becomes false.
    void present(Image& image);
    /// Returns whether the swapchain is up to date, and its images have this size.
    bool matches(Size size) const { return !out_of_date_ && size == size_; }

private:
    void recreate(Size size);
    /// Waits until the queue has finished presenting, and destroys the VkSwapchainKHR.
    void destroy_swapchain();
    void blit_and_wait(Image& source, VkImage target);

    std::shared_ptr<Context> context_;
    VkSurfaceKHR surface_;
    VkSwapchainKHR swapchain_ = VK_NULL_HANDLE;
    VkFence image_acquired_ = VK_NULL_HANDLE;
    std::vector<VkImage> images_;
    Size size_{};
    bool out_of_date_ = true;
};

}  // namespace pumice::vulkan
