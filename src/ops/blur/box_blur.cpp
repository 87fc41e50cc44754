// A separable box blur, whose cost does not depend on the radius. shaders/blur.glsl explains the
// kernels. They work on textures, so arrays and Buffers are copied to one first.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "layout/pixels/formats.hpp"
#include "layout/pixels/rects.hpp"
#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/pieces.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "runtime/resources/texture_state.hpp"
#include "runtime/resources/tile_streaming.hpp"
#include "support/checked.hpp"
#include "support/choices.hpp"

namespace pumice::ops {
namespace {

constexpr std::uint64_t max_radius = std::uint64_t{1} << 24;
/// The largest radii for which 8-bit values sum in 16 bits along a line, and in 32 over the square.
constexpr std::uint64_t max_16_bit_radius = 128, max_exact_radius = 2047;

/// Whether the kernels can blur a format. They take r, rg and rgba of unorm, snorm or float.
bool can_blur(const layout::Format& format) {
    return format.channel_layout == layout::ChannelLayout::plain && !format.integer() &&
           !format.depth();
}

/// Returns GLSL's layout qualifier for a format with plain channels, such as "rgba16f".
std::string glsl_qualifier(const layout::Format& format) {
    constexpr std::array suffixes{"", "_snorm", "ui", "i", "f"};  // In the order of Encoding.
    return text::cat(std::string_view("rgba").substr(0, format.channels), format.channel_bits(),
                     suffixes.at(static_cast<std::size_t>(format.encoding)));
}

/// Returns the stored integer that stands for 1.0 in a normalized format, or 0 for a float format.
int normalized_steps(const layout::Format& format) {
    if (format.encoding == layout::Encoding::real) return 0;
    const bool has_sign = format.encoding == layout::Encoding::snorm;
    return (1 << (format.channel_bits() - (has_sign ? 1 : 0))) - 1;
}

const layout::Format& format_of(const Texture& texture) {
    return *runtime::state_of(texture).format;
}

/// Calls `write` with the texture that a kernel should store to in order to fill `target`.
///
/// SwiftShader stores infinity in a float16 image as NaN. So on a CPU device that texture has an
/// integer format instead, and the bits that the kernel encodes are then copied to `target`.
template <class Write>
void store_to(const Texture& target, const Write& write) {
    const layout::Format& format = format_of(target);
    const Device device = target.device();
    if (format.scalar != Scalar::f16 || device.info().kind != DeviceKind::cpu) return write(target);
    const layout::Format& integers = layout::format_for(Scalar::u16, format.channels, Scalar::u32);
    const Texture bits =
        Texture::empty(target.size(), {.format = std::string(integers.name), .device = device});
    write(bits);
    const runtime::TextureState &from = runtime::state_of(bits), &to = runtime::state_of(target);
    to.image->copy_from(*from.image, from.box, to.box);
}

/// The two passes of a blur and their scratch texture, for textures of one size and format.
class Blur {
public:
    Blur(const Texture& image, std::uint64_t radius, Edge edge)
        : device_(image.device()),
          size_(image.size()),
          format_(format_of(image)),
          radius_(radius),
          edge_(edge),
          exact_(format_.scalar == Scalar::u8 && radius <= max_exact_radius),
          row_sums_(scratch()) {}

    /// `target` may be `source`.
    void run(const Texture& source, const Texture& target) const {
        pass(false, format_, {{"source", source}, {exact_ ? "target" : "partial", row_sums_}});
        store_to(target, [&](const Texture& stored) {
            Record images{{"source", row_sums_}, {"target", stored}};
            if (!exact_) images.emplace_back("partial", scratch());
            pass(true, format_of(stored), images);
        });
    }

private:
    /// Returns the format that holds the first pass's sums along rows.
    const layout::Format& sums_format() const {
        if (!exact_) return layout::format_for(Scalar::f32, format_.channels);
        const Scalar sum = radius_ <= max_16_bit_radius ? Scalar::u16 : Scalar::u32;
        return layout::format_for(sum, format_.channels, Scalar::u32);
    }

    Texture scratch() const {
        return Texture::empty(size_,
                              {.format = std::string(sums_format().name), .device = device_});
    }

    /// Runs the first pass, along rows, or the `last` one, along columns. `format` is that of the
    /// image that the first reads or the last writes.
    void pass(bool last, const layout::Format& format, const Record& images) const {
        const std::uint64_t lines = size_[last ? 0 : 1], length = size_[last ? 1 : 0];
        // A sliding window starts with a sum over its whole width, so segments are made long enough
        // to amortize that.
        const std::uint64_t segment = exact_ ? std::max<std::uint64_t>(256, 4 * radius_)
                                             : (2 * std::min(radius_, length - 1)) + 1;
        const Kernel kernel = kernel_for({exact_ ? "blur/blur_bytes.comp" : "blur/blur_floats.comp",
                                          {{"LAST", last},
                                           {"CLAMP", edge_ == Edge::clamp},
                                           {"IMAGE_FORMAT", glsl_qualifier(format)},
                                           {"STORE_BITS", format.integer()},
                                           {"SUMS_FORMAT", glsl_qualifier(sums_format())},
                                           {"STEPS", normalized_steps(format_)},
                                           {"HALF", format_.channel_bits() == 16},
                                           {"THREADS", 64},
                                           {"BATCH", 8}}},
                                         device_);
        kernel.set(images);
        kernel.set(
            {{"lines", lines}, {"line_length", length}, {"radius", radius_}, {"segment", segment}});
        // A texel is read or written up to five times.
        const std::uint64_t texel_bytes = sums_format().channels * sums_format().channel_bits() / 8;
        const std::uint64_t piece =
            items_per_piece(5 * texel_bytes * length, kernel.workgroup_size()[0], device_.info());
        run_in_pieces(lines, piece, device_, [&](std::uint64_t first, std::uint64_t count) {
            kernel.run({count, divide_up(length, segment)}, {{"first_line", first}});
        });
    }

    Device device_;
    Size size_;
    layout::Format format_;
    std::uint64_t radius_;
    Edge edge_;
    /// Whether the image is 8-bit unorm and is summed exactly, in integers.
    bool exact_;
    Texture row_sums_;
};

void blur_in_place(const Texture& texture, std::uint64_t radius, const BlurOptions& options) {
    if (radius == 0 || options.passes == 0) return;
    const Blur blur(texture, radius, options.edge);
    for (std::uint64_t pass = 0; pass < options.passes; ++pass) blur.run(texture, texture);
}

void check_radius(std::uint64_t radius) {
    if (radius <= max_radius) return;
    throw LimitError(
        text::cat("box_blur: the radius is ", radius, ", but can be at most ", max_radius, "."));
}

Operand checked_image(const Value& image, const Device& device) {
    Operand operand("box_blur", "image", image, device);
    operand.require_type({Scalar::u8, Scalar::u16, Scalar::f16, Scalar::f32});
    const Shape& shape = operand.shape();
    if (shape.size() != 2 && (shape.size() != 3 || shape[2] < 1 || shape[2] > 4)) {
        throw BindingError(text::cat("box_blur: ", operand.describe(),
                                     " must be (height, width) or (height, width, 1 to 4)."));
    }
    return operand;
}

/// Copies pixels between a packed Buffer and a texture of the same size and element type.
void copy_pixels(const Buffer& pixels, const Texture& texture, bool to_texture) {
    const Device device = pixels.device();
    const layout::Format& format = format_of(texture);
    const Shape& shape = pixels.shape();
    const std::uint64_t threads = to_texture ? shape[0] * shape[1] : divide_up(pixels.size(), 4);
    const Kernel kernel = kernel_for({"blur/pixels.comp",
                                      {{"TO_IMAGE", to_texture},
                                       {"FORMAT", glsl_qualifier(format)},
                                       {"STORE_BITS", format.integer()},
                                       {"BITS", format.channel_bits()},
                                       {"REAL", format.encoding == layout::Encoding::real},
                                       {"CHANNELS", shape.size() > 2 ? shape[2] : 1}}},
                                     device);
    kernel.set({{"words", pixels.as_bytes()}, {"image", texture}, {"threads", threads}});
    const std::uint64_t piece = items_per_piece(2 * divide_up(pixels.size(), threads),
                                                kernel.workgroup_size()[0], device.info());
    run_in_pieces(threads, piece, device, [&](std::uint64_t first, std::uint64_t count) {
        kernel.run(count, {{"first_thread", first}});
    });
}

/// Chooses the length of tiles along an axis of `length` pixels, so that a tile with `halo` more
/// pixels on each side fits in a texture.
std::int64_t tile_length(std::int64_t length, std::int64_t halo, const Device& device) {
    constexpr std::int64_t usual = 4096;
    const std::int64_t limit = device.info().limits.max_texture_2d;
    const std::int64_t wanted = std::max(usual, 4 * halo);
    if (length <= std::min(wanted + (2 * halo), limit)) return length;
    if (limit - (2 * halo) >= limit / 8) return std::min(wanted, limit - (2 * halo));
    throw LimitError(text::cat("box_blur: a side of ", length, " pixels needs tiles, but ",
                               device.name(), " has textures of at most ", limit,
                               ", too few for a radius of ", halo, ". Use at most ", limit * 7 / 16,
                               ", or scale the image down."));
}

Array blur_in_tiles(const Array& pixels, std::uint64_t radius, const BlurOptions& options) {
    const Device& device = *options.device;
    Array result = Array::empty(scalar_type(pixels.element->scalar), pixels.shape);
    ArrayStore source(pixels), target(result);
    const Rect bounds = layout::bounds_of(source, "box_blur: 'image'");
    const auto halo = static_cast<std::int64_t>(radius * options.passes);
    const auto tiles = layout::tiles_of(bounds, {tile_length(bounds.width, halo, device),
                                                 tile_length(bounds.height, halo, device)});

    auto next = tiles.begin();
    runtime::stream_tiles([&]() -> std::optional<runtime::TileResult> {
        if (next == tiles.end()) return {};
        const Rect& tile = *next++;
        const Rect window = layout::intersection(layout::expanded(tile, {halo, halo}), bounds);
        const Texture texture(source.read(window), {.dimension = Dimension::d2, .device = device});
        blur_in_place(texture, radius, options);
        const Texture blurred = runtime::region_holding(texture, layout::corner_of(window), tile);
        return runtime::TileResult{{{blurred, &target, tile}}};
    });
    return result;
}

}  // namespace

Edge edge_named(std::string_view name) {
    constexpr std::array names{"zero", "clamp"};
    return static_cast<Edge>(index_of_choice("box_blur: 'edge'", name, names));
}

Array box_blur(const Array& image, std::uint64_t radius, const BlurOptions& options) {
    check_radius(radius);
    BlurOptions sweep = options;
    const Device device = sweep.device.emplace(device_for({}, options.device));
    checked_image(image, device);
    if (image.count() == 0 || radius == 0 || options.passes == 0) return image.copy();

    // Each trip through the device runs as many passes as leave a tile larger than its halo.
    const std::uint64_t at_once =
        std::max<std::uint64_t>(device.info().limits.max_texture_2d / 4 / radius, 1);
    Array result = image;
    for (std::uint64_t left = options.passes; left > 0; left -= sweep.passes) {
        sweep.passes = std::min(left, at_once);
        result = blur_in_tiles(result, radius, sweep);
    }
    return result;
}

Buffer box_blur(const Value& image, std::uint64_t radius, const BlurOptions& options) {
    check_radius(radius);
    const Device device = device_for({&image, 1}, options.device);
    const Operand operand = checked_image(image, device);
    if (operand.count() == 0) return operand.empty_like();
    const Buffer pixels = operand.buffer();
    const Shape& shape = pixels.shape();
    const DeviceLimits& limits = device.info().limits;
    // The copy kernel computes indices in 32 bits, up to one word past the end.
    const std::uint64_t most_bytes =
        std::min<std::uint64_t>(limits.max_storage_binding, UINT32_MAX - 4);
    if (std::max(shape[0], shape[1]) > limits.max_texture_2d || pixels.size() > most_bytes) {
        return Buffer(box_blur(pixels.read(), radius, {options.passes, options.edge, device}),
                      device);
    }

    const layout::Format& format =
        layout::format_for(pixels.dtype()->scalar, shape.size() > 2 ? shape[2] : 1);
    const Texture texture = Texture::empty({shape[1], shape[0]},
                                           {.format = std::string(format.name), .device = device});
    store_to(texture, [&](const Texture& stored) { copy_pixels(pixels, stored, true); });
    blur_in_place(texture, radius, options);
    Buffer result = operand.empty_like();
    copy_pixels(result, texture, false);
    return result;
}

Texture box_blur(const Texture& image, std::uint64_t radius, const BlurOptions& options) {
    check_radius(radius);
    if (options.device && *options.device != image.device()) {
        throw BindingError("box_blur: 'image' is on another Device than 'device'. Leave that out.");
    }
    const runtime::TextureState& state = runtime::state_of(image);
    if (!state.is_plain_2d()) {
        throw BindingError(text::cat("box_blur: 'image', of shape ", shape_text(image.shape()),
                                     ", must be one 2D texture with one sample a pixel. Pass a "
                                     "layer of an array or a cube."));
    }
    if (!can_blur(*state.format)) {
        throw BindingError(text::cat("box_blur: 'image' has the format ", image.format(),
                                     ". Use an r, rg or rgba format of unorm, snorm or float."));
    }

    Texture result = Texture::empty_like(image);
    if (radius == 0 || options.passes == 0 || !state.whole()) {
        result.copy_from(image);
        blur_in_place(result, radius, options);
        return result;
    }
    const Blur blur(image, radius, options.edge);
    for (std::uint64_t pass = 0; pass < options.passes; ++pass) {
        blur.run(pass == 0 ? image : result, result);
    }
    return result;
}

}  // namespace pumice::ops
