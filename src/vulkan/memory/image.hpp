#pragma once

// Images, which stay in the general layout, and what is done to them outside shaders.

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "pumice/interface.hpp"
#include "vulkan/memory/pool.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/tracked.hpp"

namespace pumice::vulkan {

/// The format that WGSL calls `name`.
VkFormat format_named(std::string_view name);
/// The format in which a shader stores to an image of this one: no device stores sRGB.
inline std::string_view storage_format(std::string_view name) {
    return name.substr(0, name.find("-srgb"));
}

/// What a device can do with a format.
enum class FormatUse : std::uint8_t {
    sampled,
    filtered,
    storage,
    attachment,
    scaled,
    uniform_texels,
    storage_texels,
};
bool supports(const Context& context, std::string_view format, FormatUse use);

using Extent = std::array<std::uint32_t, 3>;

struct ImageDescription {
    std::string_view format;  ///< Lives for ever.
    std::uint32_t texel_size = 0;
    Dimension dimension = Dimension::d2;
    Extent extent{1, 1, 1};
    /// Each face of a cube counts as a layer.
    std::uint32_t layers = 1, mips = 1, samples = 1;
};

/// Some levels of some layers of an image.
struct Subresources {
    std::uint32_t mip = 0, mips = 1, layer = 0, layers = 1;

    auto operator<=>(const Subresources&) const = default;
};

/// A box of texels, in the first level of `range`.
struct Box {
    Subresources range;
    Extent origin{}, extent{1, 1, 1};
};

/// How a shader sees an image.
struct View {
    Subresources range;
    /// Sampled, storage or attachment. A storage view of an sRGB image shows its bytes unconverted.
    FormatUse use = FormatUse::sampled;
    Dimension dimension = Dimension::d2;
    bool arrayed = false;
    /// Shows one channel as grey, or two as grey and alpha.
    std::uint32_t grey_channels = 0;

    auto operator<=>(const View&) const = default;
};

/// An image that can be used in every way that the device allows for its format. Its contents
/// start undefined.
class Image : public Tracked {
public:
    /// A FeatureError if the device has no such images, and a LimitError if none this large.
    static std::shared_ptr<Image> make(const std::shared_ptr<Context>& context,
                                       const ImageDescription& description);
    Image(std::shared_ptr<Context> context, const ImageDescription& description);
    ~Image() override;

    const ImageDescription& description() const { return description_; }
    VkImage handle() const { return handle_; }
    /// Lasts as long as the image.
    VkImageView view(const View& view);
    Descriptor descriptor(const View& view);

    /// For copying the tight rows of a box to and from the host. The image must outlive them.
    Transfer upload(const Box& box) { return transfer(box, true); }
    Transfer download(const Box& box) { return transfer(box, false); }

    /// The words are floats or integers, as shaders see the format.
    void clear(const Subresources& range, const std::array<std::uint32_t, 4>& color);
    /// The boxes have one extent and do not overlap.
    void copy_from(Image& source, const Box& from, const Box& to);
    void generate_mips(const Subresources& range);

private:
    void label(const std::string& name) const override;
    Transfer transfer(const Box& box, bool to_image);
    VkImageAspectFlags aspect() const;
    VkImageSubresourceRange levels(const Subresources& range) const;
    VkImageSubresourceLayers first_level(const Subresources& range) const;

    ImageDescription description_;
    VkImage handle_ = VK_NULL_HANDLE;
    VmaAllocation allocation_ = nullptr;
    std::uint64_t bytes_ = 0;
    std::mutex mutex_;
    std::map<View, VkImageView> views_;
};

using ImagePtr = std::shared_ptr<Image>;

/// The size of a mip level.
Extent mip_extent(const Extent& extent, std::uint32_t level);

/// A FeatureError, "Cannot <action>...", unless the device's queue takes graphics commands.
void require_graphics(const Context& context, std::string_view action);

}  // namespace pumice::vulkan
