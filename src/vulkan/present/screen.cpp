#include "vulkan/present/screen.hpp"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <algorithm>
#include <utility>

#include "platform/libraries.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/instance.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

#define PUMICE_GLFW_FUNCTIONS(X) \
    X(CreateWindow)              \
    X(CreateWindowSurface)       \
    X(DestroyWindow)             \
    X(GetError)                  \
    X(GetFramebufferSize)        \
    X(GetPrimaryMonitor)         \
    X(GetVideoMode)              \
    X(GetWindowUserPointer)      \
    X(Init)                      \
    X(SetKeyCallback)            \
    X(SetWindowRefreshCallback)  \
    X(SetWindowShouldClose)      \
    X(SetWindowUserPointer)      \
    X(WaitEventsTimeout)         \
    X(WindowHint)                \
    X(WindowShouldClose)

struct Glfw {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define PUMICE_DECLARE(name) decltype(&glfw##name) name = nullptr;
    PUMICE_GLFW_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE

    std::string error() const {
        const char* cause = nullptr;
        GetError(&cause);
        return cause != nullptr ? cause : "no reason given";
    }
};

Glfw load_glfw() {
    const platform::SharedLibrary library(file_name_of(platform::Dependency::glfw));
    if (!library) {
        throw Error(text::cat(
            "Cannot open a window: ", library.error(),
            ". Install GLFW (libglfw3 on Debian and Ubuntu), or save the image to a file."));
    }
    Glfw api;
#define PUMICE_LOAD(name) api.name = library.find<decltype(api.name)>("glfw" #name);
    PUMICE_GLFW_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    if (api.Init() != GLFW_TRUE) {
        throw Error(text::cat("Cannot open a window: there is no display (", api.error(),
                              "). Set DISPLAY, or save the image to a file."));
    }
    return api;
}

const Glfw& glfw() {
    static const Glfw api = load_glfw();
    return api;
}

/// The share of the display that a window may take at first.
constexpr double most_of_display = 0.9;

VkSurfaceFormatKHR plain_format(VkPhysicalDevice device, VkSurfaceKHR surface) {
    const auto formats = enumerate<VkSurfaceFormatKHR>(
        [&](auto* count, auto* items) {
            return instance().api.GetPhysicalDeviceSurfaceFormatsKHR(device, surface, count, items);
        },
        "list the window's formats");
    // An sRGB format would encode pixels that are encoded already.
    const auto plain = std::ranges::find_if(formats, [](const VkSurfaceFormatKHR& it) {
        return it.format == VK_FORMAT_B8G8R8A8_UNORM || it.format == VK_FORMAT_R8G8B8A8_UNORM;
    });
    return plain != formats.end() ? *plain : formats.at(0);
}

VkOffset3D corner(std::uint32_t width, std::uint32_t height) {
    return {static_cast<std::int32_t>(width), static_cast<std::int32_t>(height), 1};
}

}  // namespace

void Screen::connect() { glfw(); }

Screen::Screen(std::shared_ptr<Context> context, Size size, const std::string& title)
    : context_(std::move(context)) {
    require_vulkan();
    try {
        open(size, title);
    } catch (...) {
        close();
        throw;
    }
}

Screen::~Screen() {
    if (may_call_vulkan()) close();
}

void Screen::open(Size size, const std::string& title) {
    const Glfw& windows = glfw();
    require_graphics(*context_, "open a window");
    double scale = 1;
    GLFWmonitor* monitor = windows.GetPrimaryMonitor();
    if (const GLFWvidmode* mode = monitor != nullptr ? windows.GetVideoMode(monitor) : nullptr) {
        scale = std::min({scale, most_of_display * mode->width / size[0],
                          most_of_display * mode->height / size[1]});
    }
    windows.WindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    window_ = windows.CreateWindow(std::max(static_cast<int>(size[0] * scale), 1),
                                   std::max(static_cast<int>(size[1] * scale), 1), title.c_str(),
                                   nullptr, nullptr);
    if (window_ == nullptr ||
        windows.CreateWindowSurface(instance().handle, window_, nullptr, &surface_) != VK_SUCCESS) {
        throw Error(text::cat("Cannot open a window: ", windows.error(), "."));
    }
    windows.SetWindowUserPointer(window_, &damaged_);
    windows.SetWindowRefreshCallback(window_, [](GLFWwindow* window) {
        *static_cast<bool*>(glfw().GetWindowUserPointer(window)) = true;
    });
    windows.SetKeyCallback(window_, [](GLFWwindow* window, int key, int, int action, int) {
        if (action == GLFW_PRESS && (key == GLFW_KEY_ESCAPE || key == GLFW_KEY_Q))
            glfw().SetWindowShouldClose(window, GLFW_TRUE);
    });

    const Physical& device = context_->physical();
    VkBool32 presents = VK_FALSE;
    check(instance().api.GetPhysicalDeviceSurfaceSupportKHR(device.handle, device.queue_family,
                                                            surface_, &presents),
          "open a window");
    if (presents == VK_FALSE || !device.info.has(VK_KHR_SWAPCHAIN_EXTENSION_NAME)) {
        throw FeatureError(
            text::cat(device.info.name, " cannot draw on this display. Choose another device."));
    }
    const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check(context_->api().CreateFence(context_->api().device, &fence, nullptr, &acquired_),
          "open a window");
}

void Screen::close() noexcept {
    const DeviceApi& api = context_->api();
    if (swapchain_ != VK_NULL_HANDLE) {
        context_->stream().with_queue([&](VkQueue queue) { api.QueueWaitIdle(queue); });
        api.DestroySwapchainKHR(api.device, swapchain_, nullptr);
    }
    api.DestroyFence(api.device, acquired_, nullptr);
    if (surface_ != VK_NULL_HANDLE)
        instance().api.DestroySurfaceKHR(instance().handle, surface_, nullptr);
    if (window_ != nullptr) glfw().DestroyWindow(window_);
}

Screen::Size Screen::size() const {
    int width = 0;
    int height = 0;
    glfw().GetFramebufferSize(window_, &width, &height);
    return {static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height)};
}

bool Screen::poll(double seconds) {
    glfw().WaitEventsTimeout(seconds);
    return std::exchange(damaged_, false) || outdated_ || size() != extent_;
}

bool Screen::closing() const { return glfw().WindowShouldClose(window_) != 0; }

void Screen::make_swapchain(Size size) {
    const DeviceApi& api = context_->api();
    VkPhysicalDevice device = context_->physical().handle;
    VkSurfaceCapabilitiesKHR limits{};
    check(instance().api.GetPhysicalDeviceSurfaceCapabilitiesKHR(device, surface_, &limits),
          "size the window");
    extent_ = {std::clamp(size[0], limits.minImageExtent.width, limits.maxImageExtent.width),
               std::clamp(size[1], limits.minImageExtent.height, limits.maxImageExtent.height)};
    const VkSurfaceFormatKHR format = plain_format(device, surface_);
    const VkCompositeAlphaFlagsKHR alphas = limits.supportedCompositeAlpha;
    const VkSwapchainCreateInfoKHR info{
        .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
        .surface = surface_,
        .minImageCount = limits.minImageCount,
        .imageFormat = format.format,
        .imageColorSpace = format.colorSpace,
        .imageExtent = {extent_[0], extent_[1]},
        .imageArrayLayers = 1,
        .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        .preTransform = limits.currentTransform,
        // The lowest bit is "opaque", if that is offered.
        .compositeAlpha = static_cast<VkCompositeAlphaFlagBitsKHR>(alphas & -alphas),
        .presentMode = VK_PRESENT_MODE_FIFO_KHR,
        .clipped = VK_TRUE};
    context_->stream().with_queue([&](VkQueue queue) { api.QueueWaitIdle(queue); });
    api.DestroySwapchainKHR(api.device, std::exchange(swapchain_, VK_NULL_HANDLE), nullptr);
    check(api.CreateSwapchainKHR(api.device, &info, nullptr, &swapchain_), "size the window");
    images_ = enumerate<VkImage>(
        [&](auto* count, auto* items) {
            return api.GetSwapchainImagesKHR(api.device, swapchain_, count, items);
        },
        "size the window");
    outdated_ = false;
}

void Screen::copy_to(VkImage target, Image& image) {
    const Extent& from = image.description().extent;
    const VkImageSubresourceLayers color{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    const VkImageBlit blit{
        color, {{}, corner(from[0], from[1])}, color, {{}, corner(extent_[0], extent_[1])}};
    Stream& stream = context_->stream();
    const Ticket ticket = stream.record([&](Encoder& encoder) {
        const auto move = [&](VkImageLayout before, VkImageLayout after) {
            const VkImageMemoryBarrier barrier{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                               nullptr,
                                               VK_ACCESS_TRANSFER_WRITE_BIT,
                                               VK_ACCESS_TRANSFER_WRITE_BIT,
                                               before,
                                               after,
                                               VK_QUEUE_FAMILY_IGNORED,
                                               VK_QUEUE_FAMILY_IGNORED,
                                               target,
                                               {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
            encoder.api().CmdPipelineBarrier(encoder.commands(), VK_PIPELINE_STAGE_TRANSFER_BIT,
                                             VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0,
                                             nullptr, 1, &barrier);
        };
        encoder.prepare({{&image, Engine::transfer, false}});
        move(VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
        encoder.api().CmdBlitImage(encoder.commands(), image.handle(), VK_IMAGE_LAYOUT_GENERAL,
                                   target, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &blit,
                                   VK_FILTER_NEAREST);
        move(VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    });
    stream.flush_or_lose();  // The stream does not keep a window's images alive.
    stream.wait(ticket);
}

// The host waits at each step, so no semaphores are needed: this shows pictures, not games.
void Screen::present(Image& image) {
    const DeviceApi& api = context_->api();
    const Size wanted{image.description().extent[0], image.description().extent[1]};
    if (outdated_ || wanted != extent_) make_swapchain(wanted);
    const auto still_fits = [&](VkResult result) {
        outdated_ = result == VK_ERROR_OUT_OF_DATE_KHR;
        if (!outdated_) check(result, "draw in the window");
        return !outdated_;
    };
    std::uint32_t index = 0;
    if (!still_fits(api.AcquireNextImageKHR(api.device, swapchain_, UINT64_MAX, VK_NULL_HANDLE,
                                            acquired_, &index)))
        return;
    check(api.WaitForFences(api.device, 1, &acquired_, VK_TRUE, UINT64_MAX), "draw in the window");
    check(api.ResetFences(api.device, 1, &acquired_), "draw in the window");
    copy_to(images_[index], image);
    const VkPresentInfoKHR info{.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                .swapchainCount = 1,
                                .pSwapchains = &swapchain_,
                                .pImageIndices = &index};
    context_->stream().with_queue(
        [&](VkQueue queue) { still_fits(api.QueuePresentKHR(queue, &info)); });
}

}  // namespace pumice::vulkan
