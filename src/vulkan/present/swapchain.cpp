#include "vulkan/present/swapchain.hpp"

#include <algorithm>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

VkSurfaceFormatKHR choose_format(const PhysicalDevice& device, VkSurfaceKHR surface) {
    const auto formats = enumerate<VkSurfaceFormatKHR>(
        [&](auto* count, auto* items) {
            return device.api.GetPhysicalDeviceSurfaceFormatsKHR(device.handle, surface, count,
                                                                 items);
        },
        "list the window's formats");
    // An sRGB format would apply its transfer function to pixels that are encoded already.
    const auto unorm = std::ranges::find_if(formats, [](const VkSurfaceFormatKHR& it) {
        return it.format == VK_FORMAT_B8G8R8A8_UNORM || it.format == VK_FORMAT_R8G8B8A8_UNORM;
    });
    return unorm != formats.end() ? *unorm : formats.at(0);
}

VkOffset3D far_corner(std::uint32_t width, std::uint32_t height) {
    return {static_cast<std::int32_t>(width), static_cast<std::int32_t>(height), 1};
}

}  // namespace

Swapchain::Swapchain(std::shared_ptr<Context> context, VkSurfaceKHR surface)
    : context_(std::move(context)), surface_(surface) {
    const PhysicalDevice& device = context_->physical();
    VkBool32 presents = VK_FALSE;
    check(device.api.GetPhysicalDeviceSurfaceSupportKHR(device.handle, device.queue_family,
                                                        surface_, &presents),
          "open a window");
    if (presents == VK_FALSE || !device.info.has(VK_KHR_SWAPCHAIN_EXTENSION_NAME)) {
        throw FeatureError(
            text::cat(device.info.name, " cannot draw on this display. Choose another device."));
    }
    const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check(context_->api().CreateFence(context_->api().device, &fence, nullptr, &image_acquired_),
          "open a window");
}

Swapchain::~Swapchain() {
    if (!may_call_vulkan()) return;
    if (swapchain_ != VK_NULL_HANDLE) destroy_swapchain();
    context_->api().DestroyFence(context_->api().device, image_acquired_, nullptr);
}

void Swapchain::destroy_swapchain() {
    const DeviceApi& api = context_->api();
    context_->stream().with_queue([&](VkQueue queue) { api.QueueWaitIdle(queue); });
    api.DestroySwapchainKHR(api.device, std::exchange(swapchain_, VK_NULL_HANDLE), nullptr);
}

void Swapchain::recreate(Size size) {
    const DeviceApi& api = context_->api();
    const PhysicalDevice& device = context_->physical();
    VkSurfaceCapabilitiesKHR limits{};
    check(device.api.GetPhysicalDeviceSurfaceCapabilitiesKHR(device.handle, surface_, &limits),
          "size the window");
    size_ = {std::clamp(size[0], limits.minImageExtent.width, limits.maxImageExtent.width),
             std::clamp(size[1], limits.minImageExtent.height, limits.maxImageExtent.height)};
    const VkSurfaceFormatKHR format = choose_format(device, surface_);
    const VkCompositeAlphaFlagsKHR alphas = limits.supportedCompositeAlpha;
    const VkSwapchainCreateInfoKHR info{
        .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
        .surface = surface_,
        .minImageCount = limits.minImageCount,
        .imageFormat = format.format,
        .imageColorSpace = format.colorSpace,
        .imageExtent = {size_[0], size_[1]},
        .imageArrayLayers = 1,
        .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        .preTransform = limits.currentTransform,
        // The lowest bit is "opaque", if that is offered.
        .compositeAlpha = static_cast<VkCompositeAlphaFlagBitsKHR>(alphas & -alphas),
        .presentMode = VK_PRESENT_MODE_FIFO_KHR,
        .clipped = VK_TRUE};
    destroy_swapchain();
    check(api.CreateSwapchainKHR(api.device, &info, nullptr, &swapchain_), "size the window");
    images_ = enumerate<VkImage>(
        [&](auto* count, auto* items) {
            return api.GetSwapchainImagesKHR(api.device, swapchain_, count, items);
        },
        "size the window");
    out_of_date_ = false;
}

void Swapchain::blit_and_wait(Image& source, VkImage target) {
    const Extent& from = source.description().extent;
    const VkImageSubresourceLayers color{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    const VkImageBlit blit{
        color, {{}, far_corner(from[0], from[1])}, color, {{}, far_corner(size_[0], size_[1])}};
    Stream& stream = context_->stream();
    const Ticket ticket = stream.record([&](Encoder& encoder) {
        const auto transition = [&](VkImageLayout before, VkImageLayout after) {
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
        encoder.prepare({{&source, StageGroup::transfer, false}});
        transition(VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
        encoder.api().CmdBlitImage(encoder.commands(), source.handle(), VK_IMAGE_LAYOUT_GENERAL,
                                   target, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &blit,
                                   VK_FILTER_NEAREST);
        transition(VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    });
    // Swapchain images are not tracked, so a batch that ran later might find this one destroyed.
    stream.flush_without_retry();
    stream.wait(ticket);
}

void Swapchain::present(Image& image) {
    const DeviceApi& api = context_->api();
    const Size wanted{image.description().extent[0], image.description().extent[1]};
    if (!matches(wanted)) recreate(wanted);
    const auto check_up_to_date = [&](VkResult result) {
        out_of_date_ = result == VK_ERROR_OUT_OF_DATE_KHR;
        if (!out_of_date_) check(result, "draw in the window");
        return !out_of_date_;
    };
    std::uint32_t index = 0;
    if (!check_up_to_date(api.AcquireNextImageKHR(api.device, swapchain_, UINT64_MAX,
                                                  VK_NULL_HANDLE, image_acquired_, &index)))
        return;
    check(api.WaitForFences(api.device, 1, &image_acquired_, VK_TRUE, UINT64_MAX),
          "draw in the window");
    check(api.ResetFences(api.device, 1, &image_acquired_), "draw in the window");
    blit_and_wait(image, images_[index]);
    const VkPresentInfoKHR info{.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                .swapchainCount = 1,
                                .pSwapchains = &swapchain_,
                                .pImageIndices = &index};
    context_->stream().with_queue(
        [&](VkQueue queue) { check_up_to_date(api.QueuePresentKHR(queue, &info)); });
}

}  // namespace pumice::vulkan
