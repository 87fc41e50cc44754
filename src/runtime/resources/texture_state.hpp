#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "layout/pixels/formats.hpp"
#include "pumice/texture.hpp"
#include "runtime/binding/binding.hpp"
#include "vulkan/memory/image.hpp"
#include "vulkan/memory/sampler.hpp"

namespace pumice::runtime {

class SamplerState final : public ResourceState {
public:
    explicit SamplerState(const SamplerOptions& options)
        : options(options), sampler(std::make_shared<vulkan::Sampler>(options)) {}

    const std::shared_ptr<vulkan::Context>& context() const override { return sampler->context(); }
    std::string_view noun() const override { return "a Sampler"; }

    const SamplerOptions options;
    const std::shared_ptr<vulkan::Sampler> sampler;
};

/// A part of an image, or a texel buffer. It never changes once a Texture refers to it.
class TextureState final : public ResourceState {
public:
    const std::shared_ptr<vulkan::Context>& context() const override;
    std::string_view noun() const override { return "a Texture"; }

    /// The image. For a texel buffer, a BindingError: "Cannot <action> a texel buffer".
    vulkan::Image& pixels(std::string_view action) const;
    /// Whether the box is all of its mip level.
    bool whole() const;
    /// How many axes the host's array has beside that of channels.
    std::size_t axes() const;
    /// For messages: "a 64x64 rgba8unorm 2D texture".
    std::string describe() const;

    /// One of these is set.
    vulkan::ImagePtr image;
    std::optional<Buffer> buffer;

    const layout::Format* format = nullptr;
    Dimension dimension = Dimension::d2;
    bool arrayed = false;
    vulkan::Box box;
    /// Its one or two channels stand for grey and alpha.
    bool grey = false;
    /// Off if it was made from an array that had no axis of channels.
    bool channel_axis = true;
    std::optional<Sampler> sampler;
};

inline const SamplerState& state_of(const Sampler& sampler) {
    return static_cast<const SamplerState&>(*sampler.state());
}

inline const TextureState& state_of(const Texture& texture) {
    return static_cast<const TextureState&>(*texture.state());
}

/// How many axes of pixels an array has for such a texture.
std::size_t axes_of(Dimension dimension, bool arrayed);
/// "2D", "cube array".
std::string kind_name(Dimension dimension, bool arrayed);

Texture handle(TextureState state);

/// A Texture of undefined contents that fits `pixels`, an array with an axis of channels.
/// `options.dimension` is given.
Texture texture_like(const Array& pixels, const TextureOptions& options);

/// Copies an array that has an axis of channels, and the texture's size. `name` is for messages.
/// `grey` is as for layout::Pixels.
void upload(const TextureState& target, const Array& pixels, std::string_view name,
            bool grey = false);
void download(const TextureState& source, const Array& pixels, std::string_view name);

/// Starts a download of the texture's tight rows.
vulkan::Snapshot snapshot(const TextureState& source);
/// Stores such rows in an array that has an axis of channels.
void unpack(const vulkan::Snapshot& snapshot, const layout::Format& format, const Array& pixels,
            std::string_view name);

/// The format in which a parameter gets a host array that has an axis of channels.
const layout::Format& format_for(const Parameter& parameter, const Array& pixels);

}  // namespace pumice::runtime
