// Making Textures, and checking their sizes against the device's limits.

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "layout/pixels/pixels.hpp"
#include "layout/types/padding.hpp"
#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/resources/texture_buffers.hpp"
#include "runtime/resources/texture_state.hpp"
#include "runtime/resources/texture_transfer.hpp"
#include "support/text.hpp"

namespace pumice {

using runtime::coordinate_count;
using runtime::make_texture;
using runtime::numbers_text;
using runtime::state_of;
using runtime::TextureState;

namespace {

void check_size(const Size& size, Dimension dimension, std::uint64_t layers,
                const DeviceInfo& device) {
    const std::string kind = runtime::texture_kind_name(dimension, false);
    if (dimension == Dimension::buffer || size.size() != coordinate_count(dimension)) {
        throw BindingError(
            text::cat("A ", kind, " texture cannot have the size (", numbers_text(size, ", "),
                      "). Give (width), (width, height) or (width, height, depth)."));
    }
    const DeviceLimits& limits = device.limits;
    const std::uint32_t limit =
        std::array{limits.max_texture_1d, limits.max_texture_2d, limits.max_texture_3d,
                   limits.max_texture_cube}[static_cast<std::size_t>(dimension)];
    if (std::ranges::min(size) == 0 || std::ranges::max(size) > limit) {
        throw LimitError(text::cat("The texture is ", numbers_text(size, "x"),
                                   ", but each side of a ", kind, " texture on ", device.name,
                                   " is 1 to ", limit,
                                   " texels long. For a larger image, give the array to apply, "
                                   "which works in tiles."));
    }
    if (dimension == Dimension::cube && size[0] != size[1]) {
        throw BindingError(
            text::cat("The faces of a cube are square, not ", numbers_text(size, "x"), "."));
    }
    if (layers > limits.max_texture_layers) {
        throw LimitError(text::cat("The texture has ", layers, " layers, but ", device.name,
                                   " allows at most ", limits.max_texture_layers, "."));
    }
}

/// Checks the options and allocates the image.
TextureState make_state(const Size& size, const TextureOptions& options) {
    TextureState state;
    state.format = &layout::format_named(options.format.empty() ? "rgba8unorm" : options.format);
    const layout::Format& format = *state.format;
    state.grey = options.grey && !format.depth() &&
                 (format.channels == 1 ||
                  (format.channels == 2 && format.encoding == layout::Encoding::unorm));
    state.dimension = options.dimension.value_or(
        static_cast<Dimension>(std::clamp<std::size_t>(size.size(), 1, 3) - 1));
    state.arrayed = options.layers != 0;
    const std::uint64_t layers =
        std::uint64_t{std::max(options.layers, 1U)} * (state.dimension == Dimension::cube ? 6 : 1);
    check_size(size, state.dimension, layers, options.device.info());
    if (state.arrayed && state.dimension == Dimension::d3) {
        throw BindingError("A 3D texture cannot have layers.");
    }
    const auto all_mips = static_cast<std::uint32_t>(std::bit_width(std::ranges::max(size)));
    const std::uint32_t mips = options.mips == 0 ? all_mips : options.mips;
    if (mips > all_mips) {
        throw LimitError(text::cat("A texture of ", numbers_text(size, "x"), " has at most ",
                                   all_mips, " mip levels, not ", mips, "."));
    }
    if (!std::has_single_bit(options.samples) ||
        (options.samples > 1 && (mips > 1 || state.dimension != Dimension::d2))) {
        throw BindingError(text::cat("This texture cannot have ", options.samples,
                                     " samples: the count is a power of two, and only 2D textures "
                                     "of one mip level have several."));
    }
    std::ranges::copy(size, state.box.extent.begin());
    state.box.range = {0, mips, 0, static_cast<std::uint32_t>(layers)};
    state.image =
        vulkan::Image::make(options.device.context(),
                            {state.format->name, state.format->texel_size(), state.dimension,
                             state.box.extent, state.box.range.layers, mips, options.samples});
    state.image->set_contents(vulkan::Contents::undefined);
    vulkan::Recording::note_new_resource(*state.image);
    return state;
}

void copy_all_levels(vulkan::Image& source, vulkan::Image& target) {
    const vulkan::ImageDescription& image = source.description();
    for (std::uint32_t level = 0; level < image.mips; ++level) {
        const vulkan::Box box{.range = {level, 1, 0, image.layers},
                              .extent = vulkan::mip_extent(image.extent, level)};
        target.copy_from(source, box, box);
    }
}

/// Has a graph that writes a new image restore its present contents at the start of each replay.
void reset_in_replays(vulkan::Image& image) {
    vulkan::Recording::note_new_resource(image, [&image] {
        const vulkan::ImagePtr saved = vulkan::Image::make(image.context(), image.description());
        {
            const vulkan::Recording::Pause outside_graphs;
            copy_all_levels(image, *saved);
        }
        copy_all_levels(*saved, image);
    });
}

/// Makes an empty texture for `data`, and infers from its type and shape what the options leave
/// out.
TextureState state_for(const Array& data, TextureOptions options) {
    if (!options.dimension) {
        const std::size_t axes =
            data.shape.size() - (options.layers != 0 && !data.shape.empty() ? 1 : 0);
        options.dimension = axes <= 1 ? Dimension::d1 : Dimension::d2;
        if (axes > 3) options.dimension = Dimension::d3;
    }
    const Array pixels = layout::with_channels(
        data, runtime::pixel_axis_count(*options.dimension, options.layers != 0),
        "The texture's data");
    if (options.format.empty()) {
        options.format = layout::format_for(data.element->scalar, pixels.shape.back()).name;
        options.grey = true;
    }
    TextureState state = state_of(runtime::empty_texture_for(pixels, options));
    state.channel_axis = pixels.shape.size() == data.shape.size() || state.format->channels > 1;
    return state;
}

Texture from_data(const Array& data, const TextureOptions& options) {
    TextureState state = state_for(data, options);
    reset_in_replays(*state.image);
    const vulkan::Recording::Pause outside_graphs;
    runtime::upload(state, runtime::checked_pixels(state, data, "The texture's data"),
                    "The texture's data", state.grey);
    state.image->generate_mips(state.box.range);
    return make_texture(std::move(state));
}

Texture from_buffer(const Buffer& data, const TextureOptions& options) {
    if (options.device != data.device()) return from_data(data.read(), options);
    TextureState state = state_for(runtime::form_of(data), options);
    runtime::copy_to_texture(data, state, "The texture's data");
    state.image->generate_mips(state.box.range);
    return make_texture(std::move(state));
}

}  // namespace

Texture runtime::empty_texture_for(const Array& pixels, const TextureOptions& options) {
    const auto width = pixels.shape.rbegin() + 1;
    const auto count = static_cast<std::ptrdiff_t>(coordinate_count(options.dimension.value()));
    return Texture::empty(Size(width, width + count), options);
}

Texture::Texture(const Array& data, const TextureOptions& options)
    : Texture(from_data(data, options)) {}

Texture::Texture(const Buffer& data) : Texture(data, {.device = data.device()}) {}

Texture::Texture(const Buffer& data, const TextureOptions& options)
    : Texture(from_buffer(data, options)) {}

Texture Texture::empty(const Size& size, const TextureOptions& options) {
    return make_texture(make_state(size, options));
}

Texture Texture::empty_like(const Texture& model) {
    TextureState state = make_state(model.size(), {.format = std::string(model.format()),
                                                   .dimension = model.dimension(),
                                                   .layers = model.layers(),
                                                   .samples = model.samples(),
                                                   .device = model.device(),
                                                   .grey = model.grey()});
    state.channel_axis = state_of(model).channel_axis;
    return make_texture(std::move(state));
}

Texture Texture::zeros(const Size& size, const TextureOptions& options) {
    Texture texture = empty(size, options);
    const auto fill = [texture] { texture.fill({0}); };
    vulkan::Recording::note_new_resource(*state_of(texture).image, fill);
    const vulkan::Recording::Pause outside_graphs;
    fill();
    return texture;
}

Texture Texture::texel_buffer(const Buffer& buffer, std::string_view format) {
    TextureState state;
    state.buffer = buffer;
    state.format = &layout::format_named(format);
    state.dimension = Dimension::buffer;
    state.box.extent[0] = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(buffer.size() / state.format->texel_size(), UINT32_MAX));
    // Later channels may lie in padding, as the alpha of `rgba32float` does over three floats.
    const TypePtr first_bytes =
        array_type(scalar_type(Scalar::u8), state.box.extent[0], state.format->texel_size());
    if (!buffer.type()->interleaved && layout::exposes_padding(*buffer.type(), *first_bytes))
        state_of(buffer).throw_exposed_padding(text::cat("A texel buffer of ", format));
    return make_texture(std::move(state));
}

}  // namespace pumice
