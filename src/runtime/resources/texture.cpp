#include "pumice/texture.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "layout/packing/matching.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "runtime/resources/future_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/text.hpp"

namespace pumice {

using runtime::handle;
using runtime::state_of;
using runtime::TextureState;

namespace {

std::size_t sides_of(Dimension dimension) {
    if (dimension == Dimension::d1 || dimension == Dimension::buffer) return 1;
    return dimension == Dimension::d3 ? 3 : 2;
}

std::string numbers_text(const Size& numbers, std::string_view separator) {
    std::vector<std::string> items;
    for (const std::uint64_t number : numbers) items.push_back(std::to_string(number));
    return text::join(items, separator);
}

Size sides(const TextureState& state) {
    return {state.box.extent.begin(), state.box.extent.begin() + sides_of(state.dimension)};
}

void check_size(const Size& size, Dimension dimension, std::uint64_t layers,
                const DeviceInfo& device) {
    const std::string kind = runtime::kind_name(dimension, false);
    if (dimension == Dimension::buffer || size.size() != sides_of(dimension)) {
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
    return state;
}

/// The shape of the host's array, without channels.
Shape pixel_shape(const TextureState& state) {
    Shape shape = sides(state);
    if (state.axes() > shape.size()) shape.push_back(state.box.range.layers);
    std::ranges::reverse(shape);
    return shape;
}

bool alike(const Texture& a, const Texture& b) {
    return a.format() == b.format() && pixel_shape(state_of(a)) == pixel_shape(state_of(b)) &&
           a.dimension() == b.dimension() && a.samples() == b.samples();
}

vulkan::Image& transferable(const TextureState& state, std::string_view action) {
    vulkan::Image& image = state.pixels(action);
    if (image.description().samples > 1) {
        throw BindingError(text::cat("Cannot ", action, " a multisampled texture from the host."));
    }
    return image;
}

/// `array` with an axis of channels, if it has the size of the texture.
Array fitting(const TextureState& state, const Array& array, std::string_view name) {
    Array pixels = layout::with_channels(array, state.axes(), name);
    const Shape shape = pixel_shape(state);
    if (!std::equal(shape.begin(), shape.end(), pixels.shape.begin())) {
        throw BindingError(text::cat(name, " is ", layout::describe(array), ", but ",
                                     state.describe(), " takes the shape (",
                                     numbers_text(shape, ", "), ", channels)."));
    }
    return pixels;
}

Texture from_data(const Array& data, TextureOptions options) {
    if (!options.dimension) {
        const std::size_t axes =
            data.shape.size() - (options.layers != 0 && !data.shape.empty() ? 1 : 0);
        options.dimension = axes <= 1 ? Dimension::d1 : Dimension::d2;
        if (axes > 3) options.dimension = Dimension::d3;
    }
    const Array pixels = layout::with_channels(
        data, runtime::axes_of(*options.dimension, options.layers != 0), "The texture's data");
    if (options.format.empty()) {
        options.format = layout::format_for(data.element->scalar, pixels.shape.back()).name;
        options.grey = true;
    }
    TextureState state = state_of(runtime::texture_like(pixels, options));
    state.channel_axis = pixels.shape.size() == data.shape.size() || state.format->channels > 1;
    const vulkan::Recording::Pause outside_graphs;
    runtime::upload(state, fitting(state, data, "The texture's data"), "The texture's data",
                    state.grey);
    state.image->generate_mips(state.box.range);
    return handle(std::move(state));
}

/// Refuses a number that a channel of an integer format cannot hold.
void check_fits(double value, const layout::Format& format, std::size_t channel) {
    const bool is_signed = format.encoding == layout::Encoding::sint;
    int bits = static_cast<int>(8 * size_of(format.scalar));
    if (format.packed()) bits = channel < 3 ? 10 : 2;
    const double end = std::ldexp(1, is_signed ? bits - 1 : bits);
    if (value >= (is_signed ? -end : 0) && value < end && value == std::rint(value)) return;
    throw BindingError(text::cat("Cannot fill with ", value, ", which does not fit ", format.name,
                                 ". Use a wider format, or one of floats."));
}

void check_index(std::string_view noun, std::uint32_t index, std::uint32_t count) {
    if (index >= count) {
        throw BindingError(
            text::cat("The texture has no ", noun, " ", index, ": it has ", count, "."));
    }
}

}  // namespace

namespace runtime {

const std::shared_ptr<vulkan::Context>& TextureState::context() const {
    return buffer ? buffer->state()->context() : image->context();
}

vulkan::Image& TextureState::pixels(std::string_view action) const {
    if (!image)
        throw BindingError(text::cat("Cannot ", action, " a texel buffer. Use its Buffer."));
    return *image;
}

bool TextureState::whole() const {
    return !image || box.extent == vulkan::mip_extent(image->description().extent, box.range.mip);
}

std::size_t TextureState::axes() const { return axes_of(dimension, arrayed); }

std::string TextureState::describe() const {
    const bool multisampled = image && image->description().samples > 1;
    return text::cat("a ", numbers_text(sides(*this), "x"), multisampled ? " multisampled " : " ",
                     format->name, " ", kind_name(dimension, arrayed), " texture");
}

std::size_t axes_of(Dimension dimension, bool arrayed) {
    return sides_of(dimension) + (arrayed || dimension == Dimension::cube ? 1 : 0);
}

std::string kind_name(Dimension dimension, bool arrayed) {
    constexpr std::array names{"1D", "2D", "3D", "cube", "buffer"};
    return text::cat(names[static_cast<std::size_t>(dimension)], arrayed ? " array" : "");
}

Texture handle(TextureState state) {
    return *Texture::from(Resource(std::make_shared<TextureState>(std::move(state))));
}

Texture texture_like(const Array& pixels, const TextureOptions& options) {
    const auto width = pixels.shape.rbegin() + 1;
    const auto count = static_cast<std::ptrdiff_t>(sides_of(options.dimension.value()));
    return Texture::empty(Size(width, width + count), options);
}

void upload(const TextureState& target, const Array& pixels, std::string_view name, bool grey) {
    const layout::Pixels source(pixels, *target.format, name, grey);
    source.check();
    vulkan::upload(
        target.context(), transferable(target, "write").upload(target.box),
        [&](std::uint64_t offset, std::span<std::byte> out) { source.pack(offset, out); });
}

void download(const TextureState& source, const Array& pixels, std::string_view name) {
    const layout::Pixels target(pixels, *source.format, name);
    vulkan::download(
        source.context(), transferable(source, "read").download(source.box),
        [&](std::uint64_t offset, std::span<const std::byte> in) { target.unpack(offset, in); });
}

vulkan::Snapshot snapshot(const TextureState& source) {
    return {source.context(), transferable(source, "read").download(source.box)};
}

void unpack(const vulkan::Snapshot& snapshot, const layout::Format& format, const Array& pixels,
            std::string_view name) {
    const layout::Pixels target(pixels, format, name);
    snapshot.read(
        [&](std::uint64_t offset, std::span<const std::byte> in) { target.unpack(offset, in); });
}

}  // namespace runtime

std::vector<std::string> texture_formats() {
    std::vector<std::string> names;
    for (const layout::Format& format : layout::formats()) names.emplace_back(format.name);
    return names;
}

Texture::Texture(const Array& data, const TextureOptions& options)
    : Texture(from_data(data, options)) {}

Texture Texture::empty(const Size& size, const TextureOptions& options) {
    return handle(make_state(size, options));
}

Texture Texture::empty_like(const Texture& model) {
    TextureState state = make_state(model.size(), {.format = std::string(model.format()),
                                                   .dimension = model.dimension(),
                                                   .layers = model.layers(),
                                                   .samples = model.samples(),
                                                   .device = model.device(),
                                                   .grey = model.grey()});
    state.channel_axis = state_of(model).channel_axis;
    return handle(std::move(state));
}

Texture Texture::zeros(const Size& size, const TextureOptions& options) {
    Texture texture = empty(size, options);
    const vulkan::Recording::Pause outside_graphs;
    texture.fill({0});
    return texture;
}

Texture Texture::texel_buffer(const Buffer& buffer, std::string_view format) {
    TextureState state;
    state.buffer = buffer;
    state.format = &layout::format_named(format);
    state.dimension = Dimension::buffer;
    state.box.extent[0] = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(buffer.size() / state.format->texel_size(), UINT32_MAX));
    return handle(std::move(state));
}

std::optional<Texture> Texture::from(const Resource& resource) {
    if (dynamic_cast<TextureState*>(resource.state().get()) == nullptr) return {};
    return Texture(resource.state());
}

Device Texture::device() const { return Device(state()->context()); }
std::string_view Texture::format() const { return state_of(*this).format->name; }
Dimension Texture::dimension() const { return state_of(*this).dimension; }
Size Texture::size() const { return sides(state_of(*this)); }
std::uint32_t Texture::mips() const { return state_of(*this).box.range.mips; }
std::optional<Sampler> Texture::sampler() const { return state_of(*this).sampler; }
bool Texture::grey() const { return state_of(*this).grey; }
TypePtr Texture::dtype() const { return scalar_type(state_of(*this).format->scalar); }

std::uint32_t Texture::layers() const {
    const TextureState& state = state_of(*this);
    if (!state.arrayed) return 0;
    return state.box.range.layers / (state.dimension == Dimension::cube ? 6 : 1);
}

std::uint32_t Texture::samples() const {
    const TextureState& state = state_of(*this);
    return state.image ? state.image->description().samples : 1;
}

Shape Texture::shape() const {
    const TextureState& state = state_of(*this);
    Shape shape = pixel_shape(state);
    if (state.channel_axis) shape.push_back(state.format->channels);
    return shape;
}

Texture Texture::mip(std::uint32_t level) const {
    TextureState state = state_of(*this);
    check_index("mip level", level, state.box.range.mips);
    state.box.range.mip += level;
    state.box.range.mips = 1;
    state.box.extent = vulkan::mip_extent(state.box.extent, level);
    return handle(std::move(state));
}

Texture Texture::layer(std::uint32_t index) const {
    TextureState state = state_of(*this);
    check_index("layer", index, state.box.range.layers);
    state.box.range.layer += index;
    state.box.range.layers = 1;
    state.arrayed = false;
    if (state.dimension == Dimension::cube) state.dimension = Dimension::d2;
    return handle(std::move(state));
}

Texture Texture::region(const Size& origin, const Size& size) const {
    TextureState state = state_of(*this);
    state.pixels("take a region of");
    const Size outer = sides(state);
    for (std::size_t axis = 0; axis < outer.size(); ++axis) {
        if (origin.size() != outer.size() || size.size() != outer.size() || size[axis] == 0 ||
            size[axis] > outer[axis] || origin[axis] > outer[axis] - size[axis]) {
            throw BindingError(text::cat("A region of ", numbers_text(size, "x"), " at (",
                                         numbers_text(origin, ", "), ") does not lie in ",
                                         state_of(*this).describe(), "."));
        }
        state.box.origin[axis] += static_cast<std::uint32_t>(origin[axis]);
        state.box.extent[axis] = static_cast<std::uint32_t>(size[axis]);
    }
    state.box.range.mips = 1;
    return handle(std::move(state));
}

Texture Texture::with_sampler(const Sampler& sampler) const {
    runtime::require_same_device(*sampler.state(), device(), "sampler");
    TextureState state = state_of(*this);
    state.sampler = sampler;
    return handle(std::move(state));
}

void Texture::write(const Array& data) const {
    const TextureState& state = state_of(*this);
    runtime::upload(state, fitting(state, data, "The data"), "The data", state.grey);
}

void Texture::write(const Texture& source) const {
    if (source.device() == device() && alike(source, *this)) return copy_from(source);
    write(source.read_picture());
}

void Texture::fill(const std::vector<double>& color) const {
    const TextureState& state = state_of(*this);
    if (color.empty() || color.size() > 4 || !state.whole()) {
        throw BindingError("fill takes one to four numbers, and a whole texture, not a region.");
    }
    std::array<double, 4> values{0, 0, 0, 1};
    if (color.size() == 1) values.fill(color[0]);
    std::ranges::copy(color, values.begin());
    // A shader sees the second channel of grey as the fourth of a colour.
    if (state.grey && color.size() > 2) values[1] = values[3];
    std::array<std::uint32_t, 4> words{};
    for (std::size_t i = 0; i < state.format->channels; ++i) {
        if (!state.format->integer()) {
            words[i] = std::bit_cast<std::uint32_t>(static_cast<float>(values[i]));
            continue;
        }
        check_fits(values[i], *state.format, i);
        const auto bits = values[i] < 0 ? static_cast<std::uint64_t>(std::llround(values[i]))
                                        : static_cast<std::uint64_t>(values[i]);
        words[i] = static_cast<std::uint32_t>(bits);
        // A 64-bit channel takes its upper half from the second word.
        if (size_of(state.format->scalar) == 8) words[1] = static_cast<std::uint32_t>(bits >> 32);
    }
    state.pixels("fill").clear(state.box.range, words);
}

void Texture::copy_from(const Texture& source) const {
    const TextureState& from = state_of(source);
    const TextureState& to = state_of(*this);
    runtime::require_same_device(from, device(), "source");
    if (!alike(source, *this)) {
        throw BindingError(text::cat("Cannot copy ", from.describe(), " to ", to.describe(),
                                     ": they must be alike."));
    }
    if (from.image && from.image == to.image) {  // The two may overlap.
        TextureState between = from;
        between.image = vulkan::Image::make(to.context(), from.image->description());
        between.image->copy_from(*from.image, from.box, from.box);
        copy_from(handle(std::move(between)));
        return;
    }
    to.pixels("copy to").copy_from(from.pixels("copy"), from.box, to.box);
}

void Texture::generate_mips() const {
    state_of(*this).pixels("compute mip levels of").generate_mips(state_of(*this).box.range);
}

Array Texture::read() const {
    Array result = Array::empty(dtype(), shape());
    read_into(result);
    return result;
}

Array Texture::read_picture() const {
    if (state_of(*this).format->encoding != layout::Encoding::snorm) return read();
    Array result = Array::empty(scalar_type(Scalar::f32), shape());
    read_into(result);
    // Two of the stored integers stand for -1.
    for (float& number : result.as<float>()) number = std::max(number, -1.0F);
    return result;
}

void Texture::read_into(const Array& destination) const {
    if (!destination.writable) throw BindingError("Cannot read a texture into a read-only array.");
    const TextureState& state = state_of(*this);
    runtime::download(state, fitting(state, destination, "The destination"), "The texture");
}

Future Texture::read_async() const {
    const TextureState& state = state_of(*this);
    return Future(std::make_shared<runtime::FutureState>(
        runtime::snapshot(state), [format = state.format, axes = state.axes(), element = dtype(),
                                   shape = shape()](const vulkan::Snapshot& snapshot) {
            Array result = Array::empty(element, shape);
            runtime::unpack(snapshot, *format, layout::with_channels(result, axes, ""), "");
            return result;
        }));
}

}  // namespace pumice
