// Binds Textures, Samplers, Buffers and host arrays to image, texel buffer and sampler parameters.
// texture_checks.hpp has the rules for what each accepts.

#include <algorithm>
#include <functional>
#include <utility>

#include "layout/packing/matching.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/dlpack.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/binding/buffers/buffer_binding.hpp"
#include "runtime/binding/changed_pixels.hpp"
#include "runtime/binding/texture_checks.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/sampler_state.hpp"
#include "runtime/resources/texture_buffers.hpp"
#include "runtime/resources/texture_state.hpp"
#include "runtime/resources/texture_transfer.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

using vulkan::FormatUse;

/// A staged binding (see binding.hpp) of pixels, which are uploaded anew for each dispatch.
class StagedPixels final : public Binding {
public:
    using Upload = std::function<Argument()>;
    using Download = std::function<void(const Argument&)>;

    /// `download` is given if the shader writes to `value`, which is then an Array.
    StagedPixels(Value value, Upload upload, Download download = {})
        : Binding(std::move(value)), upload_(std::move(upload)), download_(std::move(download)) {}

    bool is_staged() const override { return true; }
    bool can_be_recorded() const override {
        const auto* resource = value().get_if<Resource>();
        return resource != nullptr && Buffer::from(*resource).has_value();
    }
    const Array* output() const override { return download_ ? value().get_if<Array>() : nullptr; }
    Argument argument() const override { return upload_(); }
    void write_back(const Argument& argument) const override {
        if (download_) download_(argument);
    }

private:
    Upload upload_;
    Download download_;
};

StagedPixels::Download if_written(const Parameter& parameter, StagedPixels::Download download) {
    return parameter.writes.empty() ? nullptr : std::move(download);
}

/// Returns the Texture, Sampler or Buffer that `value` holds. Throws if it is on another device.
template <class Handle>
std::optional<Handle> resource_in(const Value& value, const Parameter& parameter,
                                  const Device& device) {
    const auto* resource = value.get_if<Resource>();
    if (resource == nullptr) return {};
    require_same_device(*resource->state(), device, parameter.name);
    return Handle::from(*resource);
}

std::string describe(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? std::string(resource->state()->noun()) : layout::describe(value);
}

/// Makes the image view that the parameter needs, with a sampler if it is a combined image sampler.
Binding::Argument texture_argument(const Parameter& parameter, const TextureState& texture) {
    const FormatUse use = format_use_of(parameter);
    vulkan::ViewDescription view{texture.box.range, use, parameter.image.dimension,
                                 parameter.image.arrayed};
    if (use == FormatUse::storage) view.range.mips = 1;
    if (use == FormatUse::sampled && texture.grey) view.grey_channels = texture.format->channels;
    Binding::Argument argument{texture.image->descriptor(view), texture.image};
    if (parameter.kind != ParameterKind::combined_texture) return argument;

    if (texture.sampler) check_comparison(parameter, *texture.sampler);
    SamplerOptions fallback = default_sampler(*texture.format, Device(texture.context()));
    if (parameter.image.depth) fallback.compare = Compare::less;
    const auto sampler = texture.sampler ? state_of(*texture.sampler).sampler
                                         : std::make_shared<vulkan::Sampler>(fallback);
    argument.descriptor = sampler->descriptor(argument.descriptor);
    argument.sampler = sampler;
    return argument;
}

/// Makes an empty texture for these pixels, of the kind and format that the parameter needs.
TextureState texture_for(const Parameter& parameter, const Array& pixels, const Device& device) {
    const ImageType& type = parameter.image;
    const std::uint64_t faces = type.dimension == Dimension::cube ? 6 : 1;
    if ((type.arrayed || faces > 1) && (pixels.shape[0] == 0 || pixels.shape[0] % faces != 0 ||
                                        (!type.arrayed && pixels.shape[0] != faces))) {
        throw_mismatch(parameter, layout::describe(pixels),
                       "The first axis counts layers, six for each cube.");
    }
    const std::uint64_t layers =
        type.arrayed ? std::min<std::uint64_t>(pixels.shape[0] / faces, UINT32_MAX) : 0;
    return state_of(
        empty_texture_for(pixels, {.format = std::string(upload_format_for(parameter, pixels).name),
                                   .dimension = type.dimension,
                                   .layers = static_cast<std::uint32_t>(layers),
                                   .device = device,
                                   .grey = true}));
}

TextureState uploaded(const Parameter& parameter, const Array& pixels, const Device& device) {
    TextureState texture = texture_for(parameter, pixels, device);
    upload(texture, pixels, quoted_name(parameter));
    return texture;
}

/// Binds a Buffer as a picture, which the device copies to a texture before each dispatch.
BindingPtr bind_picture(const Parameter& parameter, const Buffer& buffer, const Device& device) {
    const ImageType& type = parameter.image;
    if (type.multisampled || !parameter.writes.empty())
        throw_mismatch(parameter, "a Buffer", "Bind a Texture, and copy between the two.");
    const Array pixels = layout::with_channels(
        form_of(buffer), pixel_axis_count(type.dimension, type.arrayed), quoted_name(parameter));
    const layout::Format& format = upload_format_for(parameter, pixels);
    check_format(parameter, format, device);
    layout::PixelConverter(pixels, format, quoted_name(parameter)).check_type();
    return std::make_shared<StagedPixels>(buffer, [=] {
        const TextureState texture = texture_for(parameter, pixels, device);
        copy_to_texture(buffer, texture, quoted_name(parameter));
        return texture_argument(parameter, texture);
    });
}

BindingPtr bind_array(const Parameter& parameter, const Array& array, const Device& device) {
    const Array pixels = checked_host_pixels(parameter, array, device);
    return std::make_shared<StagedPixels>(
        array, [=] { return texture_argument(parameter, uploaded(parameter, pixels, device)); },
        if_written(parameter, [=](const Binding::Argument& argument) {
            TextureState texture;
            texture.image = std::static_pointer_cast<vulkan::Image>(argument.resource);
            texture.format = &upload_format_for(parameter, pixels);
            texture.box.extent = texture.image->description().extent;
            texture.box.range.layers = texture.image->description().layers;
            store_changed_pixels(parameter, pixels, *texture.format, [&](const Array& target) {
                download(texture, target, quoted_name(parameter));
            });
        }));
}

BindingPtr bind_texture(const Parameter& parameter, const Texture& texture, const Device& device) {
    const TextureState& state = state_of(texture);
    const ImageType& type = parameter.image;
    const bool faces_as_layers =
        state.dimension == Dimension::cube && type.dimension == Dimension::d2;
    const std::uint32_t layers_each = type.dimension == Dimension::cube ? 6 : 1;
    if ((state.dimension != type.dimension && !faces_as_layers) ||
        (!type.arrayed && state.box.range.layers != layers_each) ||
        type.multisampled != (texture.samples() > 1)) {
        throw_mismatch(parameter, state.describe(),
                       text::cat("Bind a ", type.multisampled ? "multisampled " : "",
                                 texture_kind_name(type.dimension, type.arrayed), " texture."));
    }
    if (!state.whole())
        throw_mismatch(parameter, "a region of a texture", "Copy it to a whole one.");
    if (state.grey && parameter.writes.empty() && !has_required_format(parameter, *state.format)) {
        // A storage view cannot swizzle grey to RGBA, so the shader gets a converted copy.
        return std::make_shared<StagedPixels>(texture, [=] {
            return texture_argument(
                parameter,
                uploaded(parameter, checked_host_pixels(parameter, texture.read(), device),
                         device));
        });
    }
    check_format(parameter, *state.format, device);
    return std::make_shared<ResidentBinding>(texture, texture_argument(parameter, state));
}

Binding::Argument texel_argument(const Buffer& buffer, const layout::Format& format) {
    const BufferState& state = state_of(buffer);
    const auto view =
        std::make_shared<vulkan::TexelView>(state.region(), format.name, format.texel_size());
    return {view->descriptor(), state.memory, view};
}

BindingPtr bind_texel_array(const Parameter& parameter, const Array& array, const Device& device) {
    const Array pixels = checked_host_pixels(parameter, array, device);
    const layout::Format* format = &upload_format_for(parameter, pixels);
    const layout::PixelConverter texels(pixels, *format, quoted_name(parameter));
    return std::make_shared<StagedPixels>(
        array,
        [=] {
            texels.check();
            const Buffer buffer = Buffer::empty({texels.size()}, scalar_type(Scalar::u8), device);
            vulkan::upload(state_of(buffer).region(),
                           [&](auto offset, auto out) { texels.pack(offset, out); });
            return texel_argument(buffer, *format);
        },
        if_written(parameter, [=](const Binding::Argument& argument) {
            store_changed_pixels(parameter, pixels, *format, [&](const Array& target) {
                const layout::PixelConverter results(target, *format, quoted_name(parameter));
                vulkan::download(
                    {static_cast<vulkan::Memory*>(argument.resource.get()), 0, results.size()},
                    [&](auto offset, auto in) { results.unpack(offset, in); });
            });
        }));
}

BindingPtr bind_texel_buffer(const Parameter& parameter, const Value& value, const Device& device) {
    if (const auto* array = value.get_if<Array>())
        return bind_texel_array(parameter, *array, device);
    if (const std::optional<Buffer> own =
            CudaTensor::in(value) != nullptr ? buffer_under(value) : std::nullopt)
        return bind_texel_buffer(parameter, *own, device);
    const std::optional<Texture> texture = resource_in<Texture>(value, parameter, device);
    const std::optional<Buffer> buffer =
        texture ? state_of(*texture).buffer : resource_in<Buffer>(value, parameter, device);
    if (!buffer) throw_mismatch(parameter, describe(value), "Bind a Buffer or an array.");
    const layout::Format& format =
        texture ? *state_of(*texture).format : texel_format_for(parameter, *buffer);
    check_format(parameter, format, device);
    return bind_texels(parameter, value, *buffer, format);
}

BindingPtr bind_sampler(const Parameter& parameter, const Value& value, const Device& device) {
    const std::optional<Sampler> sampler = resource_in<Sampler>(value, parameter, device);
    if (!sampler) throw_mismatch(parameter, describe(value), "Bind a Sampler.");
    check_comparison(parameter, *sampler);
    const auto& handle = state_of(*sampler).sampler;
    return std::make_shared<ResidentBinding>(value,
                                             Binding::Argument{handle->descriptor(), handle});
}

}  // namespace

BindingPtr bind_image(const Parameter& parameter, const Value& value, const Device& device) {
    if (parameter.kind == ParameterKind::sampler) return bind_sampler(parameter, value, device);
    if (parameter.image.dimension == Dimension::buffer)
        return bind_texel_buffer(parameter, value, device);
    if (const auto* array = value.get_if<Array>()) return bind_array(parameter, *array, device);
    if (const auto buffer = resource_in<Buffer>(value, parameter, device))
        return bind_picture(parameter, *buffer, device);
    const std::optional<Texture> texture = resource_in<Texture>(value, parameter, device);
    if (!texture) throw_mismatch(parameter, describe(value), "Bind a Texture or an array.");
    return bind_texture(parameter, *texture, device);
}

}  // namespace pumice::runtime
