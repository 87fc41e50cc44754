#pragma once

// A Texture is a handle to a TextureState, which selects a part of a Vulkan image: some mip levels,
// some layers and a box of texels. `mip`, `layer` and `region` make new states that share the
// image. Image views are made only when a texture is bound, since they depend on how the shader
// declares it.
//
// Texture's methods are in texture_creation.cpp (making one), texture.cpp (properties and parts),
// texture_transfer.cpp (writing, copying and reading), texture_buffers.cpp (copying from Buffers)
// and texture_files.cpp (loading and saving).

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "layout/pixels/formats.hpp"
#include "pumice/texture.hpp"
#include "runtime/resources/resource_state.hpp"
#include "vulkan/memory/image.hpp"

namespace pumice::runtime {

/// What a Texture handle refers to: a part of an image, or a texel buffer. It never changes once a
/// Texture refers to it.
class TextureState final : public ResourceState {
public:
    const std::shared_ptr<vulkan::Context>& context() const override;
    std::string_view noun() const override { return "a Texture"; }

    /// Returns the image. For a texel buffer, throws "Cannot <action> a texel buffer".
    vulkan::Image& require_image(std::string_view action) const;
    /// Whether it covers all of its mip level. One that does not is a region, and cannot be bound.
    bool whole() const;
    /// Whether it is 2D, with no layers and one sample for each pixel.
    bool is_plain_2d() const;
    std::uint32_t samples() const { return image ? image->description().samples : 1; }
    /// Returns the width, and the height and depth if its dimension has them.
    Size size() const;
    /// Returns the shape of the matching host array, without the axis of channels.
    Shape pixel_shape() const;
    /// Describes it for a message: "a 64x64 rgba8unorm 2D texture".
    std::string describe() const;

    /// A texel buffer has `buffer`, and any other texture has `image`.
    vulkan::ImagePtr image;
    std::optional<Buffer> buffer;

    const layout::Format* format = nullptr;
    Dimension dimension = Dimension::d2;
    bool arrayed = false;
    /// The levels, layers and texels of the image that this texture covers.
    vulkan::Box box;
    /// Whether sampled views swizzle its one or two channels as grey and alpha.
    bool grey = false;
    /// Whether `read` returns an axis of channels. It does not if the texture was made from an
    /// array that had none.
    bool channel_axis = true;
    /// The sampler from `with_sampler`, for a combined image sampler.
    std::optional<Sampler> sampler;
};

inline const TextureState& state_of(const Texture& texture) {
    return static_cast<const TextureState&>(*texture.state());
}

/// Wraps a state in a new handle.
Texture make_texture(TextureState state);

/// Makes a texture of the size of `pixels`, an array with an axis of channels, and leaves its
/// contents undefined. `options.dimension` must be set.
Texture empty_texture_for(const Array& pixels, const TextureOptions& options);

/// Returns how many coordinates address a texel of one layer: 1, 2 or 3.
std::size_t coordinate_count(Dimension dimension);
/// Returns how many axes the host array of such a texture has, not counting that of channels.
std::size_t pixel_axis_count(Dimension dimension, bool arrayed);

/// Names a kind of texture for a message: "2D", "cube array".
std::string texture_kind_name(Dimension dimension, bool arrayed);
/// Joins numbers for a message: "64x32" or "64, 32".
std::string numbers_text(const Size& numbers, std::string_view separator);

}  // namespace pumice::runtime
