#include "vulkan/memory/image.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/interop/usage_flags.hpp"
#include "vulkan/memory/allocator.hpp"

namespace pumice::vulkan {
namespace {

constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

bool is_depth(std::string_view format) { return format.starts_with("depth"); }

VkExtent3D vulkan_extent(const Extent& extent) { return {extent[0], extent[1], extent[2]}; }

VkOffset3D vulkan_offset(const Extent& point) {
    return {static_cast<std::int32_t>(point[0]), static_cast<std::int32_t>(point[1]),
            static_cast<std::int32_t>(point[2])};
}

std::uint64_t volume(const Extent& extent) {
    return std::uint64_t{extent[0]} * extent[1] * extent[2];
}

VkImageCreateInfo create_info(const Context& context, const ImageDescription& image) {
    VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO};
    info.imageType = VK_IMAGE_TYPE_2D;
    if (image.dimension == Dimension::d1) info.imageType = VK_IMAGE_TYPE_1D;
    if (image.dimension == Dimension::d3) info.imageType = VK_IMAGE_TYPE_3D;
    if (image.dimension == Dimension::cube) info.flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    if (image.format.ends_with("-srgb")) {
        info.flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
    }
    info.format = format_named(image.format);
    info.extent = vulkan_extent(image.extent);
    info.mipLevels = image.mips;
    info.arrayLayers = image.layers;
    info.samples = static_cast<VkSampleCountFlagBits>(image.samples);
    info.usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    if (supports(context, image.format, FormatUse::sampled))
        info.usage |= VK_IMAGE_USAGE_SAMPLED_BIT;
    if (supports(context, image.format, FormatUse::storage) &&
        (image.samples == 1 || context.info().has("shaderStorageImageMultisample"))) {
        info.usage |= VK_IMAGE_USAGE_STORAGE_BIT;
    }
    const auto [width, height] = max_attachment_size(context);
    if (info.imageType == VK_IMAGE_TYPE_2D && image.extent[0] <= width &&
        image.extent[1] <= height && supports(context, image.format, FormatUse::attachment)) {
        info.usage |= VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    }
    return info;
}

void check_support(const Context& context, const VkImageCreateInfo& info,
                   const ImageDescription& image, std::uint64_t bytes) {
    VkImageFormatProperties limits{};
    const VkResult result = context.physical().api.GetPhysicalDeviceImageFormatProperties(
        context.physical().handle, info.format, info.imageType, info.tiling, info.usage, info.flags,
        &limits);
    const std::string& device = context.info().name;
    if (result != VK_ERROR_FORMAT_NOT_SUPPORTED) check(result, "make a texture");
    if (result != VK_SUCCESS || image.mips > limits.maxMipLevels) {
        throw FeatureError(text::cat(device, " has no ", image.format,
                                     " textures of this kind. Use another format."));
    }
    if ((limits.sampleCounts & image.samples) == 0) {
        throw FeatureError(text::cat(device, " has no ", image.format, " textures with ",
                                     image.samples, " samples. Use another count."));
    }
    if (image.samples > 1 && image.layers > 1) {
        require_portability_feature(context.info(), "multisampleArrayImage",
                                    "A multisampled texture with layers");
    }
    if (bytes > limits.maxResourceSize) {
        throw LimitError(text::cat("The texture is ", text::byte_count(bytes), ", but ", device,
                                   " allows at most ", text::byte_count(limits.maxResourceSize),
                                   ". Give the array to apply, which works in tiles."));
    }
}

VkImageViewType view_type(const ViewDescription& view) {
    switch (view.dimension) {
        case Dimension::d1:
            return view.arrayed ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
        case Dimension::d3:
            return VK_IMAGE_VIEW_TYPE_3D;
        case Dimension::cube:
            return view.arrayed ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE;
        default:
            return view.arrayed ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D;
    }
}

VkImageMemoryBarrier transition_of(const Image& image, VkImageLayout from, VkImageLayout to,
                                   VkAccessFlags earlier_writes) {
    const ImageDescription& all = image.description();
    return {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .srcAccessMask = earlier_writes,
            .dstAccessMask = any_access,
            .oldLayout = from,
            .newLayout = to,
            .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .image = image.handle(),
            .subresourceRange = image.levels({0, all.mips, 0, all.layers})};
}

}  // namespace

Extent mip_extent(const Extent& extent, std::uint32_t level) {
    Extent result = extent;
    for (std::uint32_t& side : result) side = std::max(side >> level, 1U);
    return result;
}

std::array<std::uint32_t, 2> max_attachment_size(const Context& context) {
    const VkPhysicalDeviceLimits& limits = context.physical().properties.limits;
    return {limits.maxFramebufferWidth, limits.maxFramebufferHeight};
}

void require_graphics(const Context& context, std::string_view action) {
    if ((context.physical().queue.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0) {
        throw FeatureError(text::cat("Cannot ", action, ": ", context.info().name,
                                     " has no graphics queue. Choose another device."));
    }
}

ImagePtr Image::make(const std::shared_ptr<Context>& context, const ImageDescription& description) {
    require_vulkan();
    auto image = std::make_shared<Image>(context, description);
    image->bind_memory();
    image->initialize_layout();
    return image;
}

Image::Image(std::shared_ptr<Context> context, const ImageDescription& description)
    : TrackedResource(std::move(context)), description_(description) {
    std::uint64_t bytes = 0;
    for (std::uint32_t level = 0; level < description.mips; ++level) {
        bytes += volume(mip_extent(description.extent, level)) * description.layers *
                 description.samples * description.texel_size;
    }
    const VkImageCreateInfo info = create_info(*this->context(), description);
    check_support(*this->context(), info, description, bytes);
    const DeviceApi& api = this->context()->api();
    check(api.CreateImage(api.device, &info, nullptr, &handle_), "make a texture");
    usage_flags_ = info.usage;
    create_flags_ = info.flags;
}

Image::Image(std::shared_ptr<Context> context, const ImageDescription& description,
             const WrappedImage& wrapped)
    : TrackedResource(std::move(context)),
      description_(description),
      handle_(wrapped.handle),
      usage_flags_(wrapped.usage),
      create_flags_(wrapped.flags) {
    mark_wrapped();
}

void Image::bind_memory() {
    const DeviceApi& api = context()->api();
    const VkImageMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
                                               nullptr, handle_};
    VkMemoryRequirements2 requirements{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    api.GetImageMemoryRequirements2(api.device, &query, &requirements);
    MemoryPool& pool = context()->pool();
    memory_ = pool.take_for_image(requirements.memoryRequirements);
    // The barrier of `initialize_layout` resolves every hazard with the earlier image.
    inherit({.last_use = memory_.usage.last_use});
    check(vmaBindImageMemory(pool.allocator(), memory_.allocation, handle_), "make a texture");
}

void Image::initialize_layout() {
    const bool in_use = !context()->stream().done(memory_.usage.last_use);
    const VkAccessFlags earlier_writes = in_use ? VK_ACCESS_MEMORY_WRITE_BIT : VK_ACCESS_NONE;
    // An image barrier covers no access that was made through another image, but a global one does.
    const VkMemoryBarrier aliases{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, earlier_writes,
                                  any_access};
    const VkImageMemoryBarrier transition =
        transition_of(*this, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL, earlier_writes);
    const Recording::Pause outside_graphs;
    context()->stream().record([&](Encoder& encoder) {
        encoder.keep_alive(*this);
        encoder.api().CmdPipelineBarrier(
            encoder.commands(),
            in_use ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, in_use ? 1 : 0, &aliases, 0, nullptr, 1,
            &transition);
    });
}

void Image::change_layout(Encoder& encoder, VkImageLayout from, VkImageLayout to) {
    if (from == to) return;
    const VkImageMemoryBarrier transition =
        transition_of(*this, from, to, VK_ACCESS_MEMORY_WRITE_BIT);
    encoder.keep_alive(*this);
    encoder.api().CmdPipelineBarrier(encoder.commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr,
                                     1, &transition);
}

void Image::destroy_objects() noexcept {
    if (!may_call_vulkan()) return;
    VkImage owned = is_wrapped() ? VK_NULL_HANDLE : handle_;
    destroy_when_unused([views = std::exchange(views_, {}), owned](Context& context) {
        const DeviceApi& api = context.api();
        for (const auto& view : views) api.DestroyImageView(api.device, view.second, nullptr);
        api.DestroyImage(api.device, owned, nullptr);
    });
    if (memory_.allocation == nullptr) return;
    memory_.usage = final_usage();
    context()->pool().give_back(std::exchange(memory_, {}));
}

void Image::require_flag(VkImageUsageFlagBits flag) const {
    if (is_wrapped() && (usage_flags_ & flag) == 0) throw_missing_usage(handle_, flag);
}

void Image::require_usage_for(const ResourceUse& use) const {
    if (use.stage_group == StageGroup::transfer)
        require_flag(use.writes ? VK_IMAGE_USAGE_TRANSFER_DST_BIT
                                : VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
}

bool Image::allows_transfer_shaders() const {
    constexpr VkImageUsageFlags needed =
        VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    const bool needs_other_format = storage_format(description_.format) != description_.format;
    return !is_wrapped() || ((usage_flags_ & needed) == needed && !needs_other_format);
}

void Image::set_debug_name(const std::string& name) const {
    context()->set_debug_name(VK_OBJECT_TYPE_IMAGE, handle_, name);
}

VkImageAspectFlags Image::aspect() const {
    return is_depth(description_.format) ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

VkImageSubresourceRange Image::levels(const Subresources& range) const {
    return {aspect(), range.mip, range.mips, range.layer, range.layers};
}

VkImageSubresourceLayers Image::first_level(const Subresources& range) const {
    return {aspect(), range.mip, range.layer, range.layers};
}

VkImageView Image::view(const ViewDescription& view) {
    require_vulkan();
    const std::scoped_lock lock(mutex_);
    if (const auto found = views_.find(view); found != views_.end()) return found->second;

    std::string_view format = description_.format;
    VkImageViewUsageCreateInfo usage{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                     .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    if (view.use == FormatUse::attachment) usage.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    if (view.use == FormatUse::storage) {
        usage.usage = VK_IMAGE_USAGE_STORAGE_BIT;
        format = storage_format(format);
    }
    require_flag(static_cast<VkImageUsageFlagBits>(usage.usage));
    if (format != description_.format && (create_flags_ & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) == 0)
        throw_missing_flag(handle_, "VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT", "store to sRGB texels");
    VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                               .pNext = &usage,
                               .image = handle_,
                               .viewType = view_type(view),
                               .format = format_named(format),
                               .subresourceRange = levels(view.range)};
    if (view.grey_channels != 0) {
        require_portability_feature(context()->info(), "imageViewFormatSwizzle",
                                    "Sampling a grey texture");
        info.components = {
            VK_COMPONENT_SWIZZLE_R, VK_COMPONENT_SWIZZLE_R, VK_COMPONENT_SWIZZLE_R,
            view.grey_channels == 2 ? VK_COMPONENT_SWIZZLE_G : VK_COMPONENT_SWIZZLE_A};
    }
    const DeviceApi& api = context()->api();
    VkImageView handle = VK_NULL_HANDLE;
    check(api.CreateImageView(api.device, &info, nullptr, &handle), "make a view of a texture");
    return views_[view] = handle;
}

Descriptor Image::descriptor(const ViewDescription& view) {
    Descriptor descriptor;
    // The fields are set one by one, since descriptors are compared by their bytes, padding
    // included.
    descriptor.image.sampler = VK_NULL_HANDLE;
    descriptor.image.imageView = this->view(view);
    descriptor.image.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
    return descriptor;
}

bool Image::has_view(VkImageView handle) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(views_, [&](const auto& view) { return view.second == handle; });
}

void Image::record_buffer_copy(Encoder& encoder, Memory& memory,
                               std::span<const VkBufferImageCopy> regions, bool to_image) {
    encoder.prepare(
        {{&memory, StageGroup::transfer, !to_image}, {this, StageGroup::transfer, to_image}});
    const auto write = [to_image, buffer = memory.buffer(), image = handle_](
                           const DeviceApi& api, VkCommandBuffer commands, auto parts) {
        const auto count = static_cast<std::uint32_t>(parts.size());
        if (to_image) {
            api.CmdCopyBufferToImage(commands, buffer, image, VK_IMAGE_LAYOUT_GENERAL, count,
                                     parts.data());
        } else {
            api.CmdCopyImageToBuffer(commands, image, VK_IMAGE_LAYOUT_GENERAL, buffer, count,
                                     parts.data());
        }
    };
    encoder.emit({to_image ? "copy buffer to texture" : "copy texture to buffer"}, regions, write);
}

void Image::copy_box(const Box& box, const Region& texels, bool to_image) {
    // Four granules make a multiple of four bytes, at which every copy may start.
    const Transfer packed = packed_size_of(box);
    TrackedResource& target = to_image ? static_cast<TrackedResource&>(*this) : *texels.memory;
    record_in_pieces(target, packed.size, 4 * packed.granule,
                     [&](Encoder& encoder, std::uint64_t offset, std::uint64_t size) {
                         const Region piece{texels.memory, texels.offset + offset, size};
                         record_buffer_copy(encoder, *texels.memory, regions_of(box, offset, piece),
                                            to_image);
                         encoder.add_work(size / 4);
                     });
}

void Image::copy_from(const Region& source, const Box& to) { copy_box(to, source, true); }

void Image::copy_to(const Box& from, const Region& target) {
    overwrite(target, [&] { copy_box(from, target, false); });
}

Transfer Image::packed_size_of(const Box& box) const {
    const std::uint64_t row = std::uint64_t{box.extent[0]} * description_.texel_size;
    const std::uint64_t slice = row * box.extent[1];
    // A depth copy must start at a multiple of four bytes in the buffer. So depth goes in whole
    // slices, which makes each chunk a single region.
    return {slice * box.extent[2] * box.range.layers, is_depth(description_.format) ? slice : row};
}

std::vector<VkBufferImageCopy> Image::regions_of(const Box& box, std::uint64_t offset,
                                                 const Region& texels) const {
    const std::uint64_t row = std::uint64_t{box.extent[0]} * description_.texel_size;
    const std::uint32_t height = box.extent[1];
    const bool is_3d = description_.dimension == Dimension::d3;
    // The bytes hold the end of one slice, some whole slices, and the start of another.
    std::vector<VkBufferImageCopy> regions;
    for (std::uint64_t done = 0; done < texels.size;) {
        const std::uint64_t rows_left = (texels.size - done) / row;
        const auto y = static_cast<std::uint32_t>((offset + done) / row % height);
        const auto slice = static_cast<std::uint32_t>((offset + done) / row / height);
        const auto rows =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(height - y, rows_left));
        const auto slices = static_cast<std::uint32_t>(rows == height ? rows_left / height : 1);
        Box part = box;
        part.origin[1] += y;
        part.extent[1] = rows;
        (is_3d ? part.origin[2] : part.range.layer) += slice;
        (is_3d ? part.extent[2] : part.range.layers) = slices;
        regions.push_back({texels.offset + done, 0, 0, first_level(part.range),
                           vulkan_offset(part.origin), vulkan_extent(part.extent)});
        done += row * rows * slices;
    }
    return regions;
}

Transfer Image::transfer(const Box& box, bool to_image) {
    Transfer transfer = packed_size_of(box);
    transfer.copy = [=, this](Encoder& encoder, Memory& staging, std::uint64_t offset) {
        record_buffer_copy(encoder, staging, regions_of(box, offset, {&staging, 0, staging.size()}),
                           to_image);
        encoder.add_work(staging.size() / 4);
    };
    return transfer;
}

void Image::clear(const Subresources& range, const std::array<std::uint32_t, 4>& color) {
    const bool depth = is_depth(description_.format);
    if (depth) require_graphics(*context(), "fill a depth texture");
    const VkImageSubresourceRange part = levels(range);
    context()->stream().record([&](Encoder& encoder) {
        encoder.prepare({{this, StageGroup::transfer, true}});
        encoder.emit({"clear texture"}, [=, image = handle_](const DeviceApi& api,
                                                             VkCommandBuffer commands) {
            if (depth) {
                const VkClearDepthStencilValue value{
                    std::clamp(std::bit_cast<float>(color[0]), 0.0F, 1.0F), 0};
                api.CmdClearDepthStencilImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, &value, 1,
                                              &part);
            } else {
                const auto value = std::bit_cast<VkClearColorValue>(color);
                api.CmdClearColorImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, &value, 1, &part);
            }
        });
        encoder.add_work(volume(mip_extent(description_.extent, range.mip)) * range.layers);
    });
}

void Image::copy_from(Image& source, const Box& from, const Box& to) {
    const VkImageCopy region{source.first_level(from.range), vulkan_offset(from.origin),
                             first_level(to.range), vulkan_offset(to.origin),
                             vulkan_extent(to.extent)};
    context()->stream().record([&](Encoder& encoder) {
        encoder.prepare(
            {{&source, StageGroup::transfer, false}, {this, StageGroup::transfer, true}});
        encoder.emit({"copy texture"}, [region, read = source.handle_, written = handle_](
                                           const DeviceApi& api, VkCommandBuffer commands) {
            api.CmdCopyImage(commands, read, VK_IMAGE_LAYOUT_GENERAL, written,
                             VK_IMAGE_LAYOUT_GENERAL, 1, &region);
        });
        encoder.add_work(volume(to.extent));
    });
}

void Image::generate_mips(const Subresources& range) {
    if (range.mips == 1) return;
    const std::string_view format = description_.format;
    require_graphics(*context(), "compute mip levels");
    require_flag(VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
    if (!supports(*context(), format, FormatUse::blit)) {
        throw FeatureError(text::cat(context()->info().name, " cannot compute mip levels of ",
                                     format, ". Write each level, or use another format."));
    }
    const bool linear = supports(*context(), format, FormatUse::filtered) && !is_depth(format);
    for (std::uint32_t level = range.mip + 1; level < range.mip + range.mips; ++level) {
        const VkImageBlit blit{first_level({level - 1, 1, range.layer, range.layers}),
                               {{}, vulkan_offset(mip_extent(description_.extent, level - 1))},
                               first_level({level, 1, range.layer, range.layers}),
                               {{}, vulkan_offset(mip_extent(description_.extent, level))}};
        context()->stream().record([&](Encoder& encoder) {
            encoder.prepare({{this, StageGroup::transfer, true}});
            encoder.emit(
                {"compute mip level"},
                [blit, linear, image = handle_](const DeviceApi& api, VkCommandBuffer commands) {
                    api.CmdBlitImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, image,
                                     VK_IMAGE_LAYOUT_GENERAL, 1, &blit,
                                     linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST);
                });
            encoder.add_work(volume(mip_extent(description_.extent, level - 1)) * range.layers);
        });
    }
}

}  // namespace pumice::vulkan
