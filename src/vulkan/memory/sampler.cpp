#include "vulkan/memory/sampler.hpp"

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/memory/image.hpp"

namespace pumice::vulkan {
namespace {

VkSamplerAddressMode address_mode(Wrap wrap) {
    switch (wrap) {
        case Wrap::repeat:
            return VK_SAMPLER_ADDRESS_MODE_REPEAT;
        case Wrap::mirror:
            return VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT;
        case Wrap::border:
            return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER;
        default:
            return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    }
}

}  // namespace

Sampler::Sampler(const SamplerOptions& options) : TrackedResource(options.device.context()) {
    require_vulkan();
    if (options.compare) {
        require_portability_feature(context()->info(), "mutableComparisonSamplers",
                                    "A Sampler that compares");
    }
    const bool linear = options.filter == Filter::linear;
    VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
    info.magFilter = info.minFilter = linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    info.mipmapMode = linear ? VK_SAMPLER_MIPMAP_MODE_LINEAR : VK_SAMPLER_MIPMAP_MODE_NEAREST;
    info.addressModeU = info.addressModeV = info.addressModeW = address_mode(options.wrap);
    info.compareEnable = options.compare ? VK_TRUE : VK_FALSE;
    // Compare lists its values in Vulkan's order.
    info.compareOp = static_cast<VkCompareOp>(options.compare.value_or(Compare::never));
    info.maxLod = VK_LOD_CLAMP_NONE;
    info.borderColor = VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK;
    const DeviceApi& api = context()->api();
    check(api.CreateSampler(api.device, &info, nullptr, &handle_), "make a sampler");
}

void Sampler::destroy_objects() noexcept {
    destroy_when_unused([handle = handle_](Context& context) {
        context.api().DestroySampler(context.api().device, handle, nullptr);
    });
}

void Sampler::set_debug_name(const std::string& name) const {
    context()->set_debug_name(VK_OBJECT_TYPE_SAMPLER, handle_, name);
}

Descriptor Sampler::descriptor(Descriptor image) const {
    image.image.sampler = handle_;
    return image;
}

std::uint64_t TexelView::alignment(const Context& context) {
    return context.physical().properties.limits.minTexelBufferOffsetAlignment;
}

void TexelView::check_size(const Context& context, std::uint64_t size, std::string_view format,
                           std::uint32_t texel_size) {
    const std::uint64_t most = context.physical().properties.limits.maxTexelBufferElements;
    const std::uint64_t count = size / texel_size;
    if (count > 0 && count <= most) return;
    throw LimitError(text::cat("A texel buffer has ", count, " texels of ", format, ", but ",
                               context.info().name, " takes 1 to ", most,
                               " (maxTexelBufferElements)."));
}

TexelView::TexelView(const Region& region, std::string_view format, std::uint32_t texel_size)
    : TrackedResource(region.memory->context()), format_(format) {
    require_vulkan();
    check_size(*context(), region.size, format, texel_size);
    const VkBufferViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                      .buffer = region.memory->buffer(),
                                      .format = format_named(format),
                                      .offset = region.offset,
                                      .range = region.size / texel_size * texel_size};
    const DeviceApi& api = context()->api();
    check(api.CreateBufferView(api.device, &info, nullptr, &handle_), "make a texel buffer");
}

void TexelView::destroy_objects() noexcept {
    destroy_when_unused([handle = handle_](Context& context) {
        context.api().DestroyBufferView(context.api().device, handle, nullptr);
    });
}

Descriptor TexelView::descriptor() const {
    Descriptor descriptor;
    descriptor.texel_buffer = handle_;
    return descriptor;
}

}  // namespace pumice::vulkan
