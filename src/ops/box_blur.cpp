// See shaders/blur.glsl.

#include <algorithm>
#include <array>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "runtime/resources/tiles.hpp"
#include "support/checked.hpp"

namespace pumice::ops {
namespace {

constexpr std::uint64_t max_radius = std::uint64_t{1} << 24;
/// The largest radii for which 8-bit values sum in 16 bits along a line, and in 32 over the square.
constexpr std::uint64_t max_short_radius = 128, max_exact_radius = 2047;

/// "rgba16" and "float", of "rgba16float".
struct Format {
    explicit Format(std::string_view name) {
        const std::size_t digits = name.find_first_of("0123456789");
        const std::size_t end = name.find_last_of("0123456789") + 1;
        channels = name.substr(0, digits);
        bits = name.substr(digits, end - digits);
        kind = name.substr(end, name.find('-') - end);
    }

    bool can_blur() const {
        return (channels == "r" || channels == "rg" || channels == "rgba") &&
               (kind == "unorm" || kind == "snorm" || kind == "float");
    }
    std::string glsl_name() const {
        return text::cat(channels, bits,
                         kind == "float"   ? "f"
                         : kind == "uint"  ? "ui"
                         : kind == "snorm" ? "_snorm"
                                           : "");
    }
    /// The stored integer that stands for 1, or 0 for floats.
    int steps() const {
        return kind == "float" ? 0 : (1 << (std::stoi(bits) - (kind == "snorm" ? 1 : 0))) - 1;
    }

    std::string channels, bits, kind;
};

/// Blurs textures of one size and format.
class Blur {
public:
    Blur(const Texture& image, std::uint64_t radius, Edge edge)
        : device_(image.device()),
          size_(image.size()),
          format_(image.format()),
          radius_(radius),
          edge_(edge),
          exact_(format_.bits == "8" && format_.kind == "unorm" && radius <= max_exact_radius),
          between_(scratch()) {}

    /// `target` may be `source`.
    void run(const Texture& source, const Texture& target) const {
        pass(false, {{"source", source}, {exact_ ? "target" : "partial", between_}});
        Record images{{"source", between_}, {"target", target}};
        if (!exact_) images.emplace_back("partial", scratch());
        pass(true, images);
    }

private:
    std::string sums_format() const {
        return format_.channels +
               (!exact_ ? "32float" : (radius_ <= max_short_radius ? "16uint" : "32uint"));
    }

    Texture scratch() const {
        return Texture::empty(size_, {.format = sums_format(), .device = device_});
    }

    void pass(bool last, const Record& images) const {
        const std::uint64_t lines = size_[last ? 0 : 1], length = size_[last ? 1 : 0];
        // A sliding window starts by summing a whole one, which a long stretch makes up for.
        const std::uint64_t stretch = exact_ ? std::max<std::uint64_t>(256, 4 * radius_)
                                             : (2 * std::min(radius_, length - 1)) + 1;
        const Kernel kernel = kernel_for({exact_ ? "blur_bytes.comp" : "blur_floats.comp",
                                          {{"LAST", last},
                                           {"CLAMP", edge_ == Edge::clamp},
                                           {"IMAGE_FORMAT", format_.glsl_name()},
                                           {"SUMS_FORMAT", Format(sums_format()).glsl_name()},
                                           {"STEPS", format_.steps()},
                                           {"HALF", format_.bits == "16"},
                                           {"THREADS", 64},
                                           {"BATCH", 8}}},
                                         device_);
        kernel.set(images);
        kernel.run(
            {lines, divide_up(length, stretch)},
            {{"lines", lines}, {"line_length", length}, {"radius", radius_}, {"stretch", stretch}});
    }

    Device device_;
    Size size_;
    Format format_;
    std::uint64_t radius_;
    Edge edge_;
    bool exact_;
    Texture between_;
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

/// Copies between a Buffer's tight pixels and a texture of their size and type.
void copy_pixels(const Buffer& pixels, const Texture& texture, bool to_texture) {
    const Format format(texture.format());
    const Shape& shape = pixels.shape();
    const std::uint64_t threads = to_texture ? shape[0] * shape[1] : divide_up(pixels.size(), 4);
    kernel_for({"pixels.comp",
                {{"TO_IMAGE", to_texture},
                 {"FORMAT", format.glsl_name()},
                 {"BITS", format.bits},
                 {"REAL", format.kind == "float"},
                 {"CHANNELS", shape.size() > 2 ? shape[2] : 1}}},
               pixels.device())
        .run(threads, {{"words", pixels.as_bytes()}, {"image", texture}, {"threads", threads}});
}

/// The length of a tile along an axis, which has `halo` more on each side.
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
    const Rect bounds = runtime::bounds_of(source, "box_blur: 'image'");
    const auto halo = static_cast<std::int64_t>(radius * options.passes);
    const auto tiles = runtime::tiles_of(bounds, {tile_length(bounds.width, halo, device),
                                                  tile_length(bounds.height, halo, device)});

    const auto blur_tile = [&](const Rect& tile) -> runtime::TileResult {
        const Rect window = runtime::intersection(runtime::expanded(tile, {halo, halo}), bounds);
        const Texture texture(source.read(window), {.dimension = Dimension::d2, .device = device});
        blur_in_place(texture, radius, options);
        return {runtime::part_of(texture, {window.x, window.y}, tile), tile};
    };
    runtime::stream_tiles(tiles, blur_tile, target);
    return result;
}

}  // namespace

Edge edge_named(std::string_view name) {
    const std::array<std::string, 2> names{"zero", "clamp"};
    return static_cast<Edge>(choice_of("box_blur", "edge", name, names));
}

Array box_blur(const Array& image, std::uint64_t radius, const BlurOptions& options) {
    check_radius(radius);
    BlurOptions sweep = options;
    const Device device = sweep.device.emplace(device_for({}, options.device));
    checked_image(image, device);
    if (image.count() == 0 || radius == 0 || options.passes == 0) return image.copy();

    // As many passes at a time as leave a tile larger than its halo.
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
    // The kernel counts numbers in 32 bits, a word beyond the last.
    const std::uint64_t most_bytes =
        std::min<std::uint64_t>(limits.max_storage_binding, UINT32_MAX - 4);
    if (std::max(shape[0], shape[1]) > limits.max_texture_2d || pixels.size() > most_bytes) {
        return Buffer(box_blur(pixels.read(), radius, {options.passes, options.edge, device}),
                      device);
    }

    const auto form =
        runtime::PixelForm::holding(pixels.dtype()->scalar, shape.size() > 2 ? shape[2] : 1);
    const Texture texture = form.texture(
        {static_cast<std::int64_t>(shape[1]), static_cast<std::int64_t>(shape[0])}, device);
    copy_pixels(pixels, texture, true);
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
    if (!runtime::is_plain_2d(image)) {
        throw BindingError(text::cat("box_blur: 'image', of shape ", shape_text(image.shape()),
                                     ", must be one 2D texture with one sample a pixel. Pass a "
                                     "layer of an array or a cube."));
    }
    if (!Format(image.format()).can_blur()) {
        throw BindingError(text::cat("box_blur: 'image' has the format ", image.format(),
                                     ". Use an r, rg or rgba format of unorm, snorm or float."));
    }

    Texture result = Texture::empty_like(image);
    if (radius == 0 || options.passes == 0 || !runtime::is_whole(image)) {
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
