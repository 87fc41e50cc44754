#include "vulkan/interop/handover.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "pumice/error.hpp"
#include "pumice/vulkan.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"
#include "vulkan/interop/usage_flags.hpp"
#include "vulkan/stream/command_scopes.hpp"

namespace pumice::vulkan {
namespace {

/// Array kernels move vectors of this many bytes wherever a view's offset allows.
constexpr std::uint64_t address_alignment = 16;

/// A HandleTable finds the resource of each handle that a device has wrapped or handed out.
template <class Handle, class Resource>
class HandleTable {
public:
    explicit HandleTable(const Device& /*device*/) {}
    static HandleTable& of(const std::shared_ptr<Context>& context) {
        context->require_unreleased();
        return Device(context).attachment<HandleTable>();
    }

    /// Returns the resource for a handle that is being wrapped: the known one if `can_reuse` it,
    /// and otherwise the result of `make`.
    template <class CanReuse, class Make>
    std::shared_ptr<Resource> find_or_make(Handle handle, const CanReuse& can_reuse,
                                           const Make& make) {
        const std::scoped_lock lock(mutex_);
        if (std::shared_ptr<Resource> known = entry(handle).resource.lock()) {
            if (!known->is_wrapped()) {
                throw ValueError(
                    "Cannot wrap a handle that pumice has handed out. Take back its Buffer or "
                    "Texture instead.");
            }
            if (can_reuse(*known)) return known;
            // Once it was handed out, the application may have destroyed it, and the driver reused
            // the handle. The old resource then stays handed out for good.
            if (!known->is_handed_out()) {
                throw ValueError(
                    "Cannot wrap a handle that pumice is using already, with another description "
                    "or in a layout other than VK_IMAGE_LAYOUT_GENERAL.\n  Hand out its Buffer or "
                    "Texture before you change or destroy it.");
            }
        }
        std::shared_ptr<Resource> made = make();
        entry(handle) = {made};
        return made;
    }

    /// Notes that a resource is being handed out.
    void note_hand_out(Handle handle, Resource& resource) {
        const std::scoped_lock lock(mutex_);
        if (!resource.is_wrapped() && entry(handle).resource.expired())
            entry(handle) = {std::static_pointer_cast<Resource>(resource.shared_from_this())};
        ++entry_of(handle, resource).handovers;
    }

    /// Calls `take`, which takes a resource back. Throws unless that matches a `note_hand_out`.
    template <class Take>
    void take_back(Handle handle, const Resource& resource, const Take& take) {
        std::unique_lock lock(mutex_);
        const bool is_known = resource.is_wrapped() || !entry(handle).resource.expired();
        if (!is_known || entry_of(handle, resource).handovers == 0) {
            throw ValueError(
                "Cannot take back a Buffer or Texture that is not handed out. Hand it out each "
                "time "
                "before the application uses it.");
        }
        lock.unlock();
        take();
        lock.lock();
        Entry& taken = entry(handle);
        if (taken.handovers > 0) --taken.handovers;
    }

private:
    struct Entry {
        std::weak_ptr<Resource> resource;
        /// Each of several views of a buffer may be handed out, and then taken back.
        std::uint64_t handovers = 0;
    };

    /// Throws if another resource has taken over the handle of this one.
    Entry& entry_of(Handle handle, const Resource& resource) {
        Entry& found = entry(handle);
        if (found.resource.lock().get() == &resource) return found;
        throw ValueError(
            "The handle of this Buffer or Texture has been wrapped again since it was handed out. "
            "Use the newer one.");
    }

    Entry& entry(Handle handle) {
        if (resources_.size() >= next_pruning_) {
            std::erase_if(resources_, [](const auto& it) { return it.second.resource.expired(); });
            next_pruning_ = (2 * resources_.size()) + 16;
        }
        return resources_[handle];
    }

    std::mutex mutex_;
    std::map<Handle, Entry> resources_;
    std::size_t next_pruning_ = 0;
};

using Buffers = HandleTable<VkBuffer, Memory>;
using Images = HandleTable<VkImage, Image>;

/// Throws unless the queue's lock can be taken. Halfway through a handover, that would lose the
/// device.
void require_queue(Context& context) {
    const std::scoped_lock lock(context.logical_device().queue_lock());
}

/// Hands out a resource, after the commands of `prepare(Encoder&)`.
template <class Prepare>
VulkanSync pass_to_application(TrackedResource& resource, const Prepare& prepare) {
    Stream& stream = resource.context()->stream();
    // Once the resource has changed sides, the caller must get to know what to wait for.
    const Uninterrupted whole(stream);
    stream.record([&](Encoder& encoder) {
        prepare(encoder);
        encoder.hand_over(resource, true);
    });
    return {stream.timeline(), stream.flush_without_retry()};
}

/// Takes a resource back, after the commands of `prepare(Encoder&)`.
template <class Prepare>
void pass_to_pumice(TrackedResource& resource, const VulkanSync& done, const Prepare& prepare) {
    Recording::forbid("wrap or take back a Buffer or Texture");
    Stream& stream = resource.context()->stream();
    const Uninterrupted whole(stream);
    if (done.semaphore != VK_NULL_HANDLE) stream.wait_on_device({done.semaphore, done.value});
    stream.record([&](Encoder& encoder) {
        prepare(encoder);
        encoder.hand_over(resource, false);
    });
}

void receive(Image& image, VkImageLayout layout, const VulkanSync& done) {
    pass_to_pumice(image, done, [&](Encoder& encoder) {
        image.change_layout(encoder, layout, VK_IMAGE_LAYOUT_GENERAL);
    });
}

std::uint64_t address_of(const Context& context, const VulkanBuffer& buffer) {
    if ((buffer.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) == 0 ||
        !context.info().has("bufferDeviceAddress")) {
        return 0;
    }
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         buffer.handle};
    const std::uint64_t address = context.api().GetBufferDeviceAddress(context.api().device, &info);
    if (address % address_alignment == 0) return address;
    throw ValueError(text::cat("Cannot wrap a VkBuffer whose device address is not a multiple of ",
                               address_alignment, ". Bind it to memory at such an offset."));
}

}  // namespace

MemoryPtr wrapped_memory(const std::shared_ptr<Context>& context, const VulkanBuffer& buffer) {
    Buffers& buffers = Buffers::of(context);
    if (buffer.handle == VK_NULL_HANDLE || buffer.buffer_size == 0 || buffer.usage == 0) {
        throw ValueError(
            "Cannot wrap a VulkanBuffer that lacks its handle, buffer_size or usage. Give those of "
            "the VkBuffer and its VkBufferCreateInfo.");
    }
    const VkBufferMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                                nullptr, buffer.handle};
    VkMemoryRequirements2 whole{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    context->api().GetBufferMemoryRequirements2(context->api().device, &query, &whole);
    if (buffer.buffer_size > whole.memoryRequirements.size) {
        throw ValueError(text::cat("Cannot wrap a VkBuffer with a buffer_size of ",
                                   buffer.buffer_size, ": the driver says that it has at most ",
                                   whole.memoryRequirements.size,
                                   " bytes. Give the size of its VkBufferCreateInfo."));
    }
    const WrappedBuffer wrapped{buffer.handle, buffer.buffer_size / 4 * 4, buffer.usage,
                                address_of(*context, buffer)};
    return buffers.find_or_make(
        buffer.handle,
        [&](const Memory& known) { return !known.is_handed_out() && known.wraps(wrapped); },
        [&] { return std::make_shared<Memory>(context, wrapped); });
}

ImageDescription description_of(const VulkanImage& image) {
    const auto require = [](bool holds, const auto&... fault) {
        if (!holds) throw ValueError(text::cat("Cannot wrap a VulkanImage ", fault...));
    };
    require(image.handle != VK_NULL_HANDLE && image.usage != 0,
            "that lacks its handle or usage. Give those of the VkImage and its VkImageCreateInfo.");
    require(image.tiling == VK_IMAGE_TILING_OPTIMAL,
            "whose tiling is not VK_IMAGE_TILING_OPTIMAL. Copy it to an image that has that.");
    const std::string_view format = format_name(image.format);
    require(!format.empty(), "in VkFormat ", static_cast<int>(image.format),
            ", which pumice does not know. Use one of those that texture_formats() lists.");

    const Extent extent{image.extent.width, image.extent.height, image.extent.depth};
    const auto axes = static_cast<std::uint32_t>(image.type) + 1;
    const auto samples = static_cast<std::uint32_t>(image.samples);
    const bool is_possible =
        axes >= 1 && axes <= 3 && std::ranges::min(extent) > 0 && (axes > 1 || extent[1] == 1) &&
        (axes > 2 ? image.layers == 1 : extent[2] == 1) && image.layers > 0 && image.mips > 0 &&
        std::cmp_less_equal(image.mips, std::bit_width(std::ranges::max(extent))) &&
        std::has_single_bit(samples);
    require(is_possible, "of ", axes, " dimensions with the extent ", extent[0], "x", extent[1],
            "x", extent[2], ", ", image.mips, " mips, ", image.layers, " layers and ", samples,
            " samples: no VkImage is like that. Give the values of its VkImageCreateInfo.");
    check_layout(image.layout, image.usage);

    const bool is_cube =
        (image.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) != 0 && image.layers % 6 == 0;
    return {.format = format,
            .dimension = is_cube ? Dimension::cube : static_cast<Dimension>(axes - 1),
            .extent = extent,
            .layers = image.layers,
            .mips = image.mips,
            .samples = samples};
}

ImagePtr wrap_image(const std::shared_ptr<Context>& context, const VulkanImage& image,
                    const ImageDescription& description) {
    Recording::forbid("wrap a VkImage");
    // An Image keeps its views, which would be stale if the handle now belongs to a new VkImage.
    const auto can_reuse = [&](const Image& known) {
        return !known.is_handed_out() && image.layout == VK_IMAGE_LAYOUT_GENERAL &&
               known.description() == description && known.usage_flags() == image.usage &&
               known.create_flags() == image.flags;
    };
    ImagePtr wrapped = Images::of(context).find_or_make(image.handle, can_reuse, [&] {
        return std::make_shared<Image>(context, description,
                                       WrappedImage{image.handle, image.usage, image.flags});
    });
    receive(*wrapped, image.layout, image.ready);
    return wrapped;
}

VulkanBuffer hand_out(const Region& region) {
    Memory& memory = *region.memory;
    Buffers& buffers = Buffers::of(memory.context());
    if (memory.is_exported()) {
        throw Error(
            "Cannot hand out a Buffer while another library has a DLPack tensor of it. Delete the "
            "tensor first, or hand out a copy.");
    }
    if (!memory.is_handed_out()) memory.require_readable();
    require_queue(*memory.context());
    memory.before_write();
    buffers.note_hand_out(memory.buffer(), memory);
    return {.handle = memory.buffer(),
            .buffer_size = round_up(memory.size(), 4),
            .usage = memory.usage_flags(),
            .offset = region.offset,
            .size = region.size,
            .ready = pass_to_application(memory, [](Encoder& /*encoder*/) {})};
}

VulkanImage hand_out(Image& image, VkImageLayout layout) {
    Images& images = Images::of(image.context());
    image.require_readable();
    if (layout == VK_IMAGE_LAYOUT_UNDEFINED || layout == VK_IMAGE_LAYOUT_PREINITIALIZED) {
        throw ValueError(
            "Cannot hand out a Texture in an undefined or preinitialized layout. Use "
            "VK_IMAGE_LAYOUT_GENERAL, or the layout in which you will use it.");
    }
    check_layout(layout, image.usage_flags());
    require_queue(*image.context());
    images.note_hand_out(image.handle(), image);
    const ImageDescription& all = image.description();
    const auto change_layout = [&](Encoder& encoder) {
        image.change_layout(encoder, VK_IMAGE_LAYOUT_GENERAL, layout);
    };
    return {.handle = image.handle(),
            .flags = image.create_flags(),
            .type = all.dimension == Dimension::cube ? VK_IMAGE_TYPE_2D
                                                     : static_cast<VkImageType>(all.dimension),
            .format = format_named(all.format),
            .extent = {all.extent[0], all.extent[1], all.extent[2]},
            .mips = all.mips,
            .layers = all.layers,
            .samples = static_cast<VkSampleCountFlagBits>(all.samples),
            .usage = image.usage_flags(),
            .layout = layout,
            .ready = pass_to_application(image, change_layout)};
}

void receive(Memory& memory, const VulkanSync& done) {
    if (!memory.is_handed_out()) memory.require_readable();
    pass_to_pumice(memory, done, [](Encoder& /*encoder*/) {});
}

void take_back(Memory& memory, const VulkanSync& done) {
    Buffers::of(memory.context()).take_back(memory.buffer(), memory, [&] {
        receive(memory, done);
    });
}

void take_back(Image& image, VkImageLayout layout, const VulkanSync& done) {
    check_layout(layout, image.usage_flags());
    Images::of(image.context()).take_back(image.handle(), image, [&] {
        receive(image, layout, done);
    });
}

}  // namespace pumice::vulkan
