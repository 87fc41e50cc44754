#pragma once

// Plain 2D images, on the host and in textures, for the layers above. Pixels are converted by the
// rules that pumice/texture.hpp states. A `name` stands for the image in messages.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pumice/interface.hpp"
#include "pumice/texture.hpp"

namespace pumice::runtime {

/// A position, a size or a distance.
struct Pair {
    std::int64_t x = 0, y = 0;

    bool operator==(const Pair&) const = default;
};

/// How an image lies in a texture.
struct PixelForm {
    /// A BindingError if there is no such format.
    static PixelForm named(std::string_view format);
    /// The format that holds these numbers with least change, and suits `sampled` if that is given.
    /// RGB becomes RGBA.
    static PixelForm holding(Scalar scalar, std::uint64_t channels,
                             std::optional<Scalar> sampled = {});
    /// That in which a parameter gets a host array that has an axis of channels.
    static PixelForm bound_to(const Parameter& parameter, const Array& pixels);
    static PixelForm of(const Texture& texture);

    /// Whether a shader that reads or writes this type of number can use it.
    bool suits(Scalar sampled) const;
    /// Undefined contents.
    Texture texture(Pair size, const Device& device) const;

    std::string_view format;
    std::uint32_t channels = 0, texel_size = 0;
    /// What holds one channel on the host.
    Scalar scalar{};
    /// Whether one or two channels are sampled as grey and alpha.
    bool grey = false;
    /// Whether its integers stand for -1 to 1, which those of an array do not.
    bool snorm = false;
    bool srgb = false;
};

/// What a texture is sampled with if the user gives no sampler: linear if its format allows.
SamplerOptions usual_sampler(std::string_view format, const Device& device);
std::optional<Sampler> sampler_in(const Value& value);

/// Whether it is 2D, with no layers and one sample for each pixel.
bool is_plain_2d(const Texture& texture);
/// False for a region, which cannot be bound.
bool is_whole(const Texture& texture);
/// Whether a shader samples the colours that `read` gives.
bool samples_as_stored(const Texture& texture);
/// The resource if it is a Buffer, or the Buffer of a texel buffer.
std::optional<Buffer> buffer_behind(const Resource& resource);
/// "a 64x64 rgba8unorm 2D texture".
std::string describe(const Texture& texture);
/// A BindingError unless the texture is on this device.
void require_device(const Texture& texture, const Device& device, std::string_view name);
/// The same texture, which is read with an axis of channels if it has several or `model` is.
Texture shaped_like(const Texture& texture, const Texture& model);

/// A view of (height, width, channels). A BindingError unless the array is an image.
Array with_channels(const Array& image, std::string_view name);

/// An image as a new array in an RGBA form, with its colours multiplied by alpha.
Array premultiplied(const Array& image, const PixelForm& form, std::string_view name);
/// Undoes that, and stores the pixels in an image of any type and channels.
void unpremultiply(const Array& pixels, const PixelForm& form, const Array& out);

}  // namespace pumice::runtime
