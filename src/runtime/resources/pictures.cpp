#include "runtime/resources/pictures.hpp"

#include <utility>

#include "layout/pixels/pixels.hpp"
#include "runtime/resources/texture_state.hpp"

namespace pumice::runtime {
namespace {

PixelForm form_of(const layout::Format& format, bool grey) {
    return {format.name,
            format.channels,
            format.texel_size(),
            format.scalar,
            grey,
            format.encoding == layout::Encoding::snorm,
            format.srgb()};
}

}  // namespace

PixelForm PixelForm::named(std::string_view format) {
    return form_of(layout::format_named(format), false);
}

PixelForm PixelForm::holding(Scalar scalar, std::uint64_t channels, std::optional<Scalar> sampled) {
    return form_of(layout::format_for(scalar, channels, sampled), false);
}

PixelForm PixelForm::bound_to(const Parameter& parameter, const Array& pixels) {
    return form_of(format_for(parameter, pixels), true);
}

PixelForm PixelForm::of(const Texture& texture) {
    return form_of(*state_of(texture).format, texture.grey());
}

bool PixelForm::suits(Scalar sampled) const { return layout::format_named(format).suits(sampled); }

Texture PixelForm::texture(Pair size, const Device& device) const {
    return Texture::empty({static_cast<std::uint64_t>(size.x), static_cast<std::uint64_t>(size.y)},
                          {.format = std::string(format),
                           .dimension = Dimension::d2,
                           .device = device,
                           .grey = grey});
}

SamplerOptions usual_sampler(std::string_view format, const Device& device) {
    const bool filters = vulkan::supports(*device.context(), format, vulkan::FormatUse::filtered);
    return {.filter = filters ? Filter::linear : Filter::nearest, .device = device};
}

std::optional<Sampler> sampler_in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? Sampler::from(*resource) : std::nullopt;
}

bool is_plain_2d(const Texture& texture) {
    return texture.dimension() == Dimension::d2 && texture.layers() == 0 && texture.samples() == 1;
}

bool is_whole(const Texture& texture) { return state_of(texture).whole(); }

bool samples_as_stored(const Texture& texture) {
    const layout::Format& format = *state_of(texture).format;
    return !format.integer() && !format.srgb() && !format.depth() &&
           (format.channels >= 3 || texture.grey());
}

std::optional<Buffer> buffer_behind(const Resource& resource) {
    const std::optional<Texture> texture = Texture::from(resource);
    return texture ? state_of(*texture).buffer : Buffer::from(resource);
}

std::string describe(const Texture& texture) { return state_of(texture).describe(); }

void require_device(const Texture& texture, const Device& device, std::string_view name) {
    require_same_device(state_of(texture), device, name);
}

Texture shaped_like(const Texture& texture, const Texture& model) {
    TextureState state = state_of(texture);
    state.channel_axis = state.format->channels > 1 || state_of(model).channel_axis;
    return handle(std::move(state));
}

Array with_channels(const Array& image, std::string_view name) {
    return layout::with_channels(image, 2, name);
}

Array premultiplied(const Array& image, const PixelForm& form, std::string_view name) {
    Array pixels =
        layout::converted(with_channels(image, name), layout::format_named(form.format), name);
    layout::change_alpha(pixels, layout::AlphaChange::multiply);
    return pixels;
}

void unpremultiply(const Array& pixels, const PixelForm& form, const Array& out) {
    const Array divided = pixels.copy();
    layout::change_alpha(divided, layout::AlphaChange::divide);
    const layout::Pixels target(with_channels(out, "out"), layout::format_named(form.format),
                                "The result");
    target.unpack(0, {divided.data, target.size()});
}

}  // namespace pumice::runtime
