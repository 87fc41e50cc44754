#pragma once

// Images, and the transfer commands on them.
//
// Every image is put in VK_IMAGE_LAYOUT_GENERAL when it is made, and stays there unless it is
// handed out to an application. So layouts need no tracking, and the global barriers that order
// buffers also order images. Formats go by their WGSL names, such as "rgba8unorm".

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"
#include "vulkan/memory/pool.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

/// Returns the format that WGSL calls `name`, or VK_FORMAT_UNDEFINED if there is none.
VkFormat format_named(std::string_view name);
/// Returns the name of a format, or an empty string if pumice does not know it.
std::string_view format_name(VkFormat format);
/// Returns the format of a storage view of an image in this format. It drops "-srgb", since devices
/// do not support sRGB storage images.
inline std::string_view storage_format(std::string_view name) {
    return name.substr(0, name.find("-srgb"));
}

/// A FormatUse is a format feature that a device may support. `filtered` is sampling with a linear
/// filter, `scaled` is blitting, and the last two are the kinds of texel buffer.
enum class FormatUse : std::uint8_t {
    sampled,
    filtered,
    storage,
    attachment,
    blit,
    uniform_texels,
    storage_texels,
};
bool supports(const Context& context, std::string_view format, FormatUse use);

/// A FormatlessAccess says how a shader uses storage images or texel buffers that declare no
/// format.
struct FormatlessAccess {
    bool reads = false, writes = false;
};
/// Returns whether the device allows this access to a format. `use` is `storage` or
/// `storage_texels`.
bool supports_formatless(const Context& context, std::string_view format, FormatUse use,
                         FormatlessAccess access);
/// Returns whether the device has the features that promise this access for all common formats.
bool has_formatless_features(const DeviceInfo& device, FormatlessAccess access);

/// An Extent is a width, a height and a depth in texels. It also serves as a position.
using Extent = std::array<std::uint32_t, 3>;

struct ImageDescription {
    std::string_view format;  ///< The string must outlive the image.
    std::uint32_t texel_size = 0;
    Dimension dimension = Dimension::d2;
    Extent extent{1, 1, 1};
    /// Each face of a cube counts as a layer.
    std::uint32_t layers = 1, mips = 1, samples = 1;

    bool operator==(const ImageDescription&) const = default;
};

/// A WrappedImage is an application's VkImage, with the flags that it was created with.
struct WrappedImage {
    VkImage handle = VK_NULL_HANDLE;
    VkImageUsageFlags usage = 0;
    VkImageCreateFlags flags = 0;
};

/// This is a range of mip levels and array layers of an image, each as a first index and a count.
struct Subresources {
    std::uint32_t mip = 0, mips = 1, layer = 0, layers = 1;

    auto operator<=>(const Subresources&) const = default;
};

/// A Box is a region of texels, in the first mip level of `range` and in each of its layers.
struct Box {
    Subresources range;
    Extent origin{}, extent{1, 1, 1};
};

/// A ViewDescription describes a VkImageView.
struct ViewDescription {
    Subresources range;
    /// This is `sampled`, `storage` or `attachment`. A storage view of an sRGB image shows its
    /// bytes unconverted.
    FormatUse use = FormatUse::sampled;
    Dimension dimension = Dimension::d2;
    bool arrayed = false;
    /// If this is 1, the view swizzles red to grey. If it is 2, it also swizzles green to alpha.
    std::uint32_t grey_channels = 0;

    auto operator<=>(const ViewDescription&) const = default;
};

/// An Image is a VkImage with its memory and its views. It has every usage flag that the device
/// allows for its format and size. Its contents start undefined. The VkImage and the views are
/// always new, and only the memory is recycled, through the MemoryPool.
///
/// An Image may instead wrap an application's VkImage. It then owns only the views, and each use
/// checks for the usage flag that it needs.
class Image final : public TrackedResource {
public:
    /// Throws a FeatureError if the device does not support such an image, and a LimitError if it
    /// is too large.
    static std::shared_ptr<Image> make(const std::shared_ptr<Context>& context,
                                       const ImageDescription& description);
    Image(std::shared_ptr<Context> context, const ImageDescription& description);
    Image(std::shared_ptr<Context> context, const ImageDescription& description,
          const WrappedImage& wrapped);
    ~Image() override { destroy_objects(); }

    const ImageDescription& description() const { return description_; }
    VkImage handle() const { return handle_; }
    VkImageUsageFlags usage_flags() const { return usage_flags_; }
    VkImageCreateFlags create_flags() const { return create_flags_; }
    VkImageSubresourceRange levels(const Subresources& range) const;
    /// Returns whether a shader of pumice's can stand in for a clear command on this image.
    bool allows_transfer_shaders() const;
    /// Records the transition of the whole image, after all earlier work and before all later work.
    void change_layout(Encoder& encoder, VkImageLayout from, VkImageLayout to);
    /// Returns the image view, which is made on first use and lasts as long as the image.
    VkImageView view(const ViewDescription& view);
    Descriptor descriptor(const ViewDescription& view);
    /// Returns whether `view` made this handle.
    bool has_view(VkImageView handle);

    /// These describe the copy of a box, as tightly packed rows, from or to the host. Pass the
    /// result to the function of the same name in transfer.hpp. The image must outlive it.
    Transfer upload(const Box& box) { return transfer(box, true); }
    Transfer download(const Box& box) { return transfer(box, false); }

    /// Fills the range. `color` holds the bits of floats or of integers, as shaders see the format.
    void clear(const Subresources& range, const std::array<std::uint32_t, 4>& color);
    /// Copies a box of `source` into this image. The boxes must have equal extents, and not
    /// overlap.
    void copy_from(Image& source, const Box& from, const Box& to);
    /// These copy a box from or to tightly packed texels in a buffer. The region must start at a
    /// multiple of four bytes and of the size of a texel.
    void copy_from(const Region& source, const Box& to);
    void copy_to(const Box& from, const Region& target);
    /// Computes each mip level of the range, after the first, by blitting from the level before it.
    void generate_mips(const Subresources& range);

private:
    void destroy_objects() noexcept override;
    void set_debug_name(const std::string& name) const override;
    void require_usage_for(const ResourceUse& use) const override;
    void require_flag(VkImageUsageFlagBits flag) const;
    void bind_memory();
    /// Records the transition to the general layout, after any earlier image's use of the memory.
    void initialize_layout();
    /// Returns the size of the packed texels of a box, and the unit in which they can be divided.
    Transfer packed_size_of(const Box& box) const;
    /// Returns the regions that copy a box's packed bytes, from `offset` on, to or from `texels`.
    std::vector<VkBufferImageCopy> regions_of(const Box& box, std::uint64_t offset,
                                              const Region& texels) const;
    Transfer transfer(const Box& box, bool to_image);
    void copy_box(const Box& box, const Region& texels, bool to_image);
    void record_buffer_copy(Encoder& encoder, Memory& memory,
                            std::span<const VkBufferImageCopy> regions, bool to_image);
    VkImageAspectFlags aspect() const;
    VkImageSubresourceLayers first_level(const Subresources& range) const;

    ImageDescription description_;
    VkImage handle_ = VK_NULL_HANDLE;
    VkImageUsageFlags usage_flags_ = 0;
    VkImageCreateFlags create_flags_ = 0;
    PooledMemory memory_;
    std::mutex mutex_;
    std::map<ViewDescription, VkImageView> views_;
};

using ImagePtr = std::shared_ptr<Image>;

/// Returns the extent of a mip level, given that of level 0.
Extent mip_extent(const Extent& extent, std::uint32_t level);

/// Returns the largest width and height of an image that can be drawn into.
std::array<std::uint32_t, 2> max_attachment_size(const Context& context);

/// Throws a FeatureError, "Cannot <action>...", unless the device's queue takes graphics commands.
void require_graphics(const Context& context, std::string_view action);

}  // namespace pumice::vulkan
