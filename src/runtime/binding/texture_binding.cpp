// Binds Textures, Samplers, Buffers and host arrays to image parameters.

#include <functional>
#include <utility>

#include "layout/packing/matching.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/buffer_state.hpp"
#include "runtime/resources/pictures.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

using vulkan::FormatUse;

/// Stands for pixels that go through the host at each dispatch.
class LiveBinding final : public Binding {
public:
    using Upload = std::function<Argument()>;
    using Download = std::function<void(const Argument&)>;

    /// `download` is given if the shader writes to `value`, which is then an Array.
    LiveBinding(Value value, Upload upload, Download download = {})
        : Binding(std::move(value)), upload_(std::move(upload)), download_(std::move(download)) {}

    bool live() const override { return true; }
    const Array* output() const override { return download_ ? value().get_if<Array>() : nullptr; }
    Argument argument() const override { return upload_(); }
    void write_back(const Argument& argument) const override {
        if (download_) download_(argument);
    }

private:
    Upload upload_;
    Download download_;
};

LiveBinding::Download if_written(const Parameter& parameter, LiveBinding::Download download) {
    return parameter.writes.empty() ? nullptr : std::move(download);
}

std::string quoted(const Parameter& parameter) { return text::cat("'", parameter.name, "'"); }

[[noreturn]] void mismatch(const Parameter& parameter, std::string_view given,
                           std::string_view remedy) {
    throw BindingError(text::cat(quoted(parameter), " is declared as ", parameter.type_name,
                                 ", but was given ", given, ". ", remedy));
}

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

FormatUse use_of(const Parameter& parameter) {
    switch (parameter.kind) {
        case ParameterKind::storage_texture:
            return FormatUse::storage;
        case ParameterKind::uniform_texel_buffer:
            return FormatUse::uniform_texels;
        case ParameterKind::storage_texel_buffer:
            return FormatUse::storage_texels;
        default:
            return FormatUse::sampled;
    }
}

/// The format that a storage parameter demands; empty if any will do.
std::string_view demanded_format(const Parameter& parameter) {
    const FormatUse use = use_of(parameter);
    if (use != FormatUse::storage && use != FormatUse::storage_texels) return {};
    return parameter.image.format;
}

bool has_demanded_format(const Parameter& parameter, const layout::Format& format) {
    const std::string_view demanded = demanded_format(parameter);
    return demanded.empty() || demanded == vulkan::storage_format(format.name);
}

void check_format(const Parameter& parameter, const layout::Format& format, const Device& device) {
    const std::string given = text::cat("a texture of format ", format.name);
    if (!has_demanded_format(parameter, format)) {
        mismatch(parameter, given,
                 text::cat("Make it with the format ", demanded_format(parameter), ", or declare ",
                           format.name, " in the shader."));
    }
    if (!format.suits(parameter.image.sampled)) {
        mismatch(
            parameter, given,
            text::cat(
                "The shader takes its texels as ", name_of(parameter.image.sampled),
                ": make it with a format such as ",
                layout::format_for(format.scalar, format.channels, parameter.image.sampled).name,
                "."));
    }
    if (parameter.image.depth && !format.depth()) {
        mismatch(parameter, given, "Make it with a format such as depth32float.");
    }
    if (!vulkan::supports(*device.context(), format.name, use_of(parameter))) {
        throw FeatureError(text::cat(device.name(), " cannot use the format ", format.name, " for ",
                                     quoted(parameter), ", a ", name_of(parameter.kind),
                                     ". Use another format."));
    }
}

/// The pixels of a host array, checked against the parameter.
Array host_pixels(const Parameter& parameter, const Array& array, const Device& device) {
    const ImageType& type = parameter.image;
    if (type.multisampled) mismatch(parameter, "an array", "Bind a multisampled Texture.");
    Array pixels =
        layout::with_channels(array, axes_of(type.dimension, type.arrayed), quoted(parameter));
    if (!parameter.writes.empty() && !array.writable) {
        mismatch(parameter, "a read-only array", "The shader writes to it: bind a writable one.");
    }
    const layout::Format& format = format_for(parameter, pixels);
    check_format(parameter, format, device);
    const Scalar scalar = pixels.element->scalar;
    if (!parameter.writes.empty() && format.encoding == layout::Encoding::real &&
        !is_float(scalar) && !is_picture(scalar)) {
        mismatch(parameter, layout::describe(array),
                 "The shader writes floats to it: bind an array of floats.");
    }
    layout::Pixels(pixels, format, quoted(parameter)).check();
    return pixels;
}

/// Either way round, what the shader then reads is undefined.
void check_comparison(const Parameter& parameter, const Sampler& sampler) {
    const bool compares = sampler.options().compare.has_value();
    if (!compares && parameter.compares && parameter.image.depth)
        mismatch(parameter, "a Sampler that does not compare", "Make it with `compare`.");
    if (compares && parameter.samples && !parameter.compares)
        mismatch(parameter, "a Sampler that compares", "Make it without `compare`.");
}

Binding::Argument texture_argument(const Parameter& parameter, const TextureState& texture) {
    const FormatUse use = use_of(parameter);
    vulkan::View view{texture.box.range, use, parameter.image.dimension, parameter.image.arrayed};
    if (use == FormatUse::storage) view.range.mips = 1;
    if (use == FormatUse::sampled && texture.grey) view.grey_channels = texture.format->channels;
    Binding::Argument argument{texture.image->descriptor(view), texture.image};
    if (parameter.kind != ParameterKind::combined_texture) return argument;

    if (texture.sampler) check_comparison(parameter, *texture.sampler);
    SamplerOptions usual = usual_sampler(texture.format->name, Device(texture.context()));
    if (parameter.image.depth) usual.compare = Compare::less;
    const auto sampler = texture.sampler ? state_of(*texture.sampler).sampler
                                         : std::make_shared<vulkan::Sampler>(usual);
    argument.descriptor = sampler->descriptor(argument.descriptor);
    argument.sampler = sampler;
    return argument;
}

/// A new texture for a parameter, holding these pixels.
TextureState uploaded(const Parameter& parameter, const Array& pixels, const Device& device) {
    const ImageType& type = parameter.image;
    const std::uint64_t faces = type.dimension == Dimension::cube ? 6 : 1;
    if ((type.arrayed || faces > 1) && (pixels.shape[0] == 0 || pixels.shape[0] % faces != 0 ||
                                        (!type.arrayed && pixels.shape[0] != faces))) {
        mismatch(parameter, layout::describe(pixels),
                 "The first axis counts layers, six for each cube.");
    }
    const std::uint64_t layers =
        type.arrayed ? std::min<std::uint64_t>(pixels.shape[0] / faces, UINT32_MAX) : 0;
    TextureState texture =
        state_of(texture_like(pixels, {.format = std::string(format_for(parameter, pixels).name),
                                       .dimension = type.dimension,
                                       .layers = static_cast<std::uint32_t>(layers),
                                       .device = device,
                                       .grey = true}));
    upload(texture, pixels, quoted(parameter));
    return texture;
}

BindingPtr bind_array(const Parameter& parameter, const Array& array, const Device& device) {
    const Array pixels = host_pixels(parameter, array, device);
    return std::make_shared<LiveBinding>(
        array, [=] { return texture_argument(parameter, uploaded(parameter, pixels, device)); },
        if_written(parameter, [=](const Binding::Argument& argument) {
            TextureState texture;
            texture.image = std::static_pointer_cast<vulkan::Image>(argument.resource);
            texture.format = &format_for(parameter, pixels);
            texture.box.extent = texture.image->description().extent;
            texture.box.range.layers = texture.image->description().layers;
            download(texture, pixels, quoted(parameter));
        }));
}

BindingPtr bind_texture(const Parameter& parameter, const Texture& texture, const Device& device) {
    const TextureState& state = state_of(texture);
    const ImageType& type = parameter.image;
    const bool faces_as_layers =
        state.dimension == Dimension::cube && type.dimension == Dimension::d2;
    const std::uint32_t one = type.dimension == Dimension::cube ? 6 : 1;
    if ((state.dimension != type.dimension && !faces_as_layers) ||
        (!type.arrayed && state.box.range.layers != one) ||
        type.multisampled != (texture.samples() > 1)) {
        mismatch(parameter, state.describe(),
                 text::cat("Bind a ", type.multisampled ? "multisampled " : "",
                           kind_name(type.dimension, type.arrayed), " texture."));
    }
    if (!state.whole()) mismatch(parameter, "a region of a texture", "Copy it to a whole one.");
    if (state.grey && parameter.writes.empty() && !has_demanded_format(parameter, *state.format)) {
        // Storage views cannot spread grey over three channels, so the shader gets a copy.
        return std::make_shared<LiveBinding>(texture, [=] {
            return texture_argument(
                parameter,
                uploaded(parameter, host_pixels(parameter, texture.read(), device), device));
        });
    }
    check_format(parameter, *state.format, device);
    return std::make_shared<FixedBinding>(texture, texture_argument(parameter, state));
}

Binding::Argument texel_argument(const Buffer& buffer, const layout::Format& format) {
    const BufferState& state = state_of(buffer);
    const auto view =
        std::make_shared<vulkan::TexelView>(state.region(), format.name, format.texel_size());
    return {view->descriptor(), state.memory, view};
}

BindingPtr bind_texel_array(const Parameter& parameter, const Array& array, const Device& device) {
    const Array pixels = host_pixels(parameter, array, device);
    const layout::Format* format = &format_for(parameter, pixels);
    const layout::Pixels texels(pixels, *format, quoted(parameter));
    return std::make_shared<LiveBinding>(
        array,
        [=] {
            texels.check();
            const Buffer buffer = Buffer::empty({texels.size()}, scalar_type(Scalar::u8), device);
            vulkan::upload(state_of(buffer).region(),
                           [&](auto offset, auto out) { texels.pack(offset, out); });
            return texel_argument(buffer, *format);
        },
        if_written(parameter, [=](const Binding::Argument& argument) {
            vulkan::download(
                {static_cast<vulkan::Memory*>(argument.resource.get()), 0, texels.size()},
                [&](auto offset, auto in) { texels.unpack(offset, in); });
        }));
}

/// The format in which a Buffer is bound by itself.
const layout::Format& format_of(const Parameter& parameter, const Buffer& buffer) {
    const bool typed = buffer.origin() != Buffer::Origin::bytes;
    const Shape& shape = buffer.shape();
    const layout::Format& format =
        parameter.image.format.empty()
            ? layout::format_for(buffer.dtype()->scalar, shape.size() > 1 ? shape.back() : 1,
                                 parameter.image.sampled)
            : layout::format_named(parameter.image.format);
    const bool fits = buffer.dtype()->kind == Type::Kind::scalar &&
                      format.scalar == buffer.dtype()->scalar &&
                      (shape.size() < 2 || shape.back() == format.channels);
    if (typed && fits && buffer.size() != product(shape) * buffer.dtype()->size) {
        mismatch(parameter, text::cat("a Buffer of ", buffer.type()->name, ", which has padding"),
                 "Bind a Buffer with no gaps, or an array.");
    }
    if (typed ? !fits : parameter.image.format.empty()) {
        mismatch(parameter, text::cat("a Buffer of ", buffer.type()->name),
                 "Say its format with Texture.texel_buffer(buffer, format).");
    }
    return format;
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
    if (!buffer || buffer->type()->interleaved) {
        mismatch(parameter, describe(value), "Bind a Buffer with no gaps, or an array.");
    }
    const layout::Format& format =
        texture ? *state_of(*texture).format : format_of(parameter, *buffer);
    check_format(parameter, format, device);
    return std::make_shared<FixedBinding>(value, texel_argument(*buffer, format));
}

BindingPtr bind_sampler(const Parameter& parameter, const Value& value, const Device& device) {
    const std::optional<Sampler> sampler = resource_in<Sampler>(value, parameter, device);
    if (!sampler) mismatch(parameter, describe(value), "Bind a Sampler.");
    check_comparison(parameter, *sampler);
    const auto& handle = state_of(*sampler).sampler;
    return std::make_shared<FixedBinding>(value, Binding::Argument{handle->descriptor(), handle});
}

}  // namespace

const layout::Format& format_for(const Parameter& parameter, const Array& pixels) {
    if (!demanded_format(parameter).empty()) return layout::format_named(parameter.image.format);
    if (parameter.image.depth) return layout::format_named("depth32float");
    const Scalar scalar = pixels.element->scalar;
    std::uint64_t channels = pixels.shape.back();
    // Only a sampled view can spread grey over three channels.
    if (use_of(parameter) == FormatUse::storage && is_picture(scalar)) channels = 4;
    return layout::format_for(scalar, channels, parameter.image.sampled);
}

BindingPtr bind_image(const Parameter& parameter, const Value& value, const Device& device) {
    if (parameter.kind == ParameterKind::sampler) return bind_sampler(parameter, value, device);
    if (parameter.image.dimension == Dimension::buffer)
        return bind_texel_buffer(parameter, value, device);
    if (const auto* array = value.get_if<Array>()) return bind_array(parameter, *array, device);
    const std::optional<Texture> texture = resource_in<Texture>(value, parameter, device);
    if (!texture) mismatch(parameter, describe(value), "Bind a Texture or an array.");
    return bind_texture(parameter, *texture, device);
}

}  // namespace pumice::runtime
