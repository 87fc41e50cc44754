#include "runtime/resources/texture_transfer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "layout/packing/matching.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "runtime/resources/future_state.hpp"
#include "runtime/resources/texture_fill.hpp"
#include "support/text.hpp"
#include "vulkan/stream/command_scopes.hpp"

namespace pumice {

using runtime::checked_pixels;
using runtime::make_texture;
using runtime::overwrite;
using runtime::state_of;
using runtime::TextureState;

namespace {

bool can_copy_between(const Texture& a, const Texture& b) {
    return a.format() == b.format() && state_of(a).pixel_shape() == state_of(b).pixel_shape() &&
           a.dimension() == b.dimension() && a.samples() == b.samples();
}

/// Returns the image. Throws "Cannot <action> ..." if it cannot be copied to or from a buffer.
vulkan::Image& transferable_image(const TextureState& state, std::string_view action) {
    vulkan::Image& image = state.require_image(action);
    if (image.description().samples > 1) {
        throw BindingError(text::cat("Cannot ", action, " a multisampled texture from the host."));
    }
    return image;
}

/// Throws a BindingError if a channel of an integer format cannot hold `value`.
void check_fits(double value, const layout::Format& format, std::uint32_t channel) {
    const bool is_signed = format.encoding == layout::Encoding::sint;
    const auto bits = static_cast<int>(format.channel_bits(channel));
    const double end = std::ldexp(1, is_signed ? bits - 1 : bits);
    if (value >= (is_signed ? -end : 0) && value < end && value == std::rint(value)) return;
    throw BindingError(text::cat("Cannot fill with ", value, ", which does not fit ", format.name,
                                 ". Use a wider format, or one of floats."));
}

}  // namespace

namespace runtime {

Array checked_pixels(const TextureState& state, const Array& array, std::string_view name) {
    const Shape shape = state.pixel_shape();
    Array pixels = layout::with_channels(array, shape.size(), name);
    if (!std::equal(shape.begin(), shape.end(), pixels.shape.begin())) {
        throw BindingError(text::cat(name, " is ", layout::describe(array), ", but ",
                                     state.describe(), " takes the shape (",
                                     numbers_text(shape, ", "), ", channels)."));
    }
    return pixels;
}

void upload(const TextureState& target, const Array& pixels, std::string_view name, bool grey) {
    const layout::PixelConverter source(pixels, *target.format, name, grey);
    source.check();
    vulkan::Image& image = transferable_image(target, "write");
    overwrite(target, 1, [&] {
        vulkan::upload(
            image, image.upload(target.box),
            [&](std::uint64_t offset, std::span<std::byte> out) { source.pack(offset, out); });
    });
}

void download(const TextureState& source, const Array& pixels, std::string_view name) {
    const layout::PixelConverter target(pixels, *source.format, name);
    vulkan::download(
        source.context(), transferable_image(source, "read").download(source.box),
        [&](std::uint64_t offset, std::span<const std::byte> in) { target.unpack(offset, in); });
}

vulkan::Snapshot start_download(const TextureState& source) {
    return {source.context(), transferable_image(source, "read").download(source.box)};
}

void finish_download(const vulkan::Snapshot& snapshot, const layout::Format& format,
                     const Array& pixels, std::string_view name) {
    const layout::PixelConverter target(pixels, format, name);
    snapshot.read(
        [&](std::uint64_t offset, std::span<const std::byte> in) { target.unpack(offset, in); });
}

}  // namespace runtime

void Texture::write(const Array& data) const {
    const TextureState& state = state_of(*this);
    runtime::upload(state, checked_pixels(state, data, "The data"), "The data", state.grey);
}

void Texture::write(const Texture& source) const {
    if (source.device() == device() && can_copy_between(source, *this)) return copy_from(source);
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
    // A grey texture keeps alpha in its second channel, and a colour has it fourth.
    if (state.grey && color.size() > 2) values[1] = values[3];
    std::array<std::uint32_t, 4> words{};
    for (std::uint32_t i = 0; i < state.format->channels; ++i) {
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
    state.require_image("fill");
    overwrite(state, state.box.range.mips, [&] { runtime::record_fill(state, words); });
}

void Texture::copy_from(const Texture& source) const {
    const TextureState& from = state_of(source);
    const TextureState& to = state_of(*this);
    runtime::require_same_device(from, device(), "source");
    if (!can_copy_between(source, *this)) {
        throw BindingError(text::cat("Cannot copy ", from.describe(), " to ", to.describe(),
                                     ": they must be alike."));
    }
    if (from.image && from.image == to.image) {  // The two may overlap.
        TextureState temporary = from;
        temporary.image = vulkan::Image::make(to.context(), from.image->description());
        temporary.image->copy_from(*from.image, from.box, from.box);
        copy_from(make_texture(std::move(temporary)));
        return;
    }
    vulkan::Image& image = to.require_image("copy to");
    overwrite(to, 1, [&] { image.copy_from(from.require_image("copy"), from.box, to.box); });
}

void Texture::generate_mips() const {
    vulkan::Image& image = state_of(*this).require_image("compute mip levels of");
    const vulkan::Uninterrupted all_levels(image.context()->stream());
    image.generate_mips(state_of(*this).box.range);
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
    // The most negative integer lies below -1, but stands for -1 as its neighbour does.
    for (float& number : result.as<float>()) number = std::max(number, -1.0F);
    return result;
}

void Texture::read_into(const Array& destination) const {
    if (!destination.writable) throw BindingError("Cannot read a texture into a read-only array.");
    const TextureState& state = state_of(*this);
    runtime::download(state, checked_pixels(state, destination, "The destination"), "The texture");
}

Future Texture::read_async() const {
    const TextureState& state = state_of(*this);
    return Future(std::make_shared<runtime::FutureState>(
        runtime::start_download(state),
        [format = state.format, axes = state.pixel_shape().size(), element = dtype(),
         shape = shape()](const vulkan::Snapshot& snapshot) {
            Array result = Array::empty(element, shape);
            runtime::finish_download(snapshot, *format, layout::with_channels(result, axes, ""),
                                     "");
            return result;
        }));
}

}  // namespace pumice
