#include "testfile/run/textures.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::testfile {
namespace {

using text::cat;
using Content = TextureInput::Content;
using Texel = std::array<std::uint8_t, 4>;

/// Chooses a format for an input that names none: rgba8unorm, unless the shader needs another.
std::string default_format(const TextureInput& texture, const ImageType& image) {
    if (!image.format.empty()) return image.format;
    if (texture.depth || image.depth) return "depth32float";
    if (is_signed_integer(image.sampled)) return "rgba8sint";
    return is_integer(image.sampled) ? "rgba8uint" : "rgba8unorm";
}

Texel texel_at(std::array<std::uint32_t, 3> position, std::uint32_t size, Content content,
               bool integer) {
    const std::uint8_t full = integer ? 1 : 255;
    Texel texel{full, full, full, full};
    if (content == Content::zero) return {};
    if (content == Content::gradient) {
        for (std::size_t axis = 0; axis < position.size(); ++axis) {
            texel[axis] = static_cast<std::uint8_t>(full * position[axis] / std::max(size - 1, 1U));
        }
    } else if (content == Content::chessboard) {
        const auto low = std::ranges::count_if(position, [&](auto at) { return at < size / 2; });
        if (low % 2 == 0) return integer ? Texel{} : Texel{128, 128, 128, 255};
    }
    return texel;
}

/// Generates the RGBA8 texels of one layer of one mip level.
Array generate_texels(std::uint32_t size, std::size_t axes, Content content, bool integer) {
    Shape shape(axes, size);
    shape.push_back(4);
    Array array = Array::empty(scalar_type(Scalar::u8), shape);
    const std::uint64_t count = array.count() / 4;
    for (std::uint32_t i = 0; i < count; ++i) {
        const Texel texel =
            texel_at({i % size, i / size % size, i / size / size}, size, content, integer);
        std::memcpy(array.data + (std::size_t{i} * 4), texel.data(), texel.size());
    }
    return array;
}

Texture make_texture(const TextureInput& input, const std::string& format, const Device& device) {
    const std::size_t axes = input.dimension == Dimension::d1   ? 1
                             : input.dimension == Dimension::d3 ? 3
                                                                : 2;
    const auto all_mips = static_cast<std::uint32_t>(std::bit_width(input.size));
    std::uint32_t mips = input.mips == 0 ? all_mips : std::min(input.mips, all_mips);
    if (input.samples > 1) mips = 1;
    Texture texture = Texture::zeros(Size(axes, input.size), {.format = format,
                                                              .dimension = input.dimension,
                                                              .layers = input.layers,
                                                              .mips = mips,
                                                              .samples = input.samples,
                                                              .device = device});
    if (input.content == Content::zero) return texture;
    if (input.content == Content::one) {
        texture.fill({1, 1, 1, 1});
        return texture;
    }
    const std::uint32_t layers =
        std::max(input.layers, 1U) * (input.dimension == Dimension::cube ? 6 : 1);
    for (std::uint32_t mip = 0; mip < mips; ++mip) {
        const Array data =
            generate_texels(input.size >> mip, axes, input.content, format.ends_with("int"));
        for (std::uint32_t layer = 0; layer < layers; ++layer) {
            (layers == 1 ? texture.mip(mip) : texture.mip(mip).layer(layer)).write(data);
        }
    }
    return texture;
}

Sampler make_sampler(const SamplerInput& input, const Parameter& parameter, const Device& device) {
    SamplerOptions options{.filter = input.nearest ? Filter::nearest : Filter::linear,
                           .wrap = Wrap::repeat,
                           .device = device};
    if (input.compare || parameter.image.depth) options.compare = Compare::less;
    return Sampler(options);
}

}  // namespace

std::string format_named(std::string_view name) {
    std::string format = text::lower(name);
    if (format == "r11g11b10float") format = "rg11b10ufloat";
    if (format == "d16unorm" || format == "d32float") format.replace(0, 1, "depth");
    if (format.ends_with("unormsrgb")) format.insert(format.size() - 4, "-");
    const std::vector<std::string> known = texture_formats();
    if (std::ranges::find(known, format) == known.end()) {
        throw Error(
            cat("pumice has no format '", excerpt(name), "'.", text::suggestion(format, known)));
    }
    return format;
}

Resource make_resource(const Input& input, const Parameter& parameter, const Device& device) {
    if (!input.texture) return make_sampler(*input.sampler, parameter, device);
    Texture texture =
        make_texture(*input.texture,
                     input.format.empty() ? default_format(*input.texture, parameter.image)
                                          : format_named(input.format),
                     device);
    if (!input.sampler) return texture;
    return texture.with_sampler(make_sampler(*input.sampler, parameter, device));
}

Input default_resource(const Parameter& parameter) {
    Input input{.kind = Input::Kind::resource};
    const ImageType& image = parameter.image;
    if (parameter.kind == ParameterKind::sampler ||
        parameter.kind == ParameterKind::combined_texture) {
        input.sampler = {.nearest = true};
    }
    if (parameter.kind != ParameterKind::sampler) {
        input.texture = {.dimension = image.dimension,
                         .mips = 1,
                         .layers = image.arrayed ? 2U : 0U,
                         .samples = image.multisampled ? 4U : 1U,
                         .content = Content::zero};
    }
    return input;
}

}  // namespace pumice::testfile
