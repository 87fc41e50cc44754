#include "pumice/apply.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "image/job.hpp"
#include "image/tile_plan.hpp"
#include "layout/pixels.hpp"
#include "runtime/texture_state.hpp"
#include "spirv/tiling.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using image::Job;

/// Stands for another store, as RGBA whose colours are multiplied by alpha.
class Premultiplied final : public PixelStore {
public:
    Premultiplied(PixelStore& straight, const layout::Format& format)
        : straight_(&straight), format_(&format) {}

    Shape shape() const override { return {straight_->shape()[0], straight_->shape()[1], 4}; }
    TypePtr dtype() const override { return scalar_type(format_->scalar); }
    Shape chunks() const override { return straight_->chunks(); }

    Array read(const Rect& part) override {
        Array pixels = layout::converted(
            layout::with_channels(straight_->read(part), 2, "The image"), *format_, "The image");
        layout::change_alpha(pixels, layout::AlphaChange::multiply);
        return pixels;
    }

    void write(const Rect& part, const Array& pixels) override {
        const Array divided = pixels.copy();
        layout::change_alpha(divided, layout::AlphaChange::divide);
        Shape shape = straight_->shape();
        std::copy_n(pixels.shape.begin(), 2, shape.begin());
        const Array stored = Array::empty(straight_->dtype(), shape);
        const layout::Pixels target(layout::with_channels(stored, 2, "out"), *format_,
                                    "The result");
        target.unpack(0, {divided.data, target.size()});
        straight_->write(part, stored);
    }

private:
    PixelStore* straight_;
    const layout::Format* format_;
};

/// Stands for an image of which another store holds one region.
class Placed final : public PixelStore {
public:
    Placed(PixelStore& part, const Rect& region) : part_(&part), region_(region) {}

    Shape shape() const override { return part_->shape(); }
    TypePtr dtype() const override { return part_->dtype(); }
    Array read(const Rect& part) override { return part_->read(within(part)); }
    void write(const Rect& part, const Array& pixels) override {
        part_->write(within(part), pixels);
    }

private:
    Rect within(const Rect& part) const {
        return {part.x - region_.x, part.y - region_.y, part.width, part.height};
    }

    PixelStore* part_;
    Rect region_;
};

Rect area_of(const PixelStore& image, const ApplyOptions& options) {
    const Rect bounds = image::bounds_of(image, "The image");
    const Rect area = options.region.value_or(bounds);
    if (std::min({area.x, area.y, area.width, area.height}) < 0 ||
        area.width > bounds.width - area.x || area.height > bounds.height - area.y) {
        throw BindingError(text::cat("apply: a region of ", area.width, "x", area.height, " at (",
                                     area.x, ", ", area.y, ") does not lie in an image of ",
                                     bounds.width, "x", bounds.height, "."));
    }
    if (options.tile.size() > 2 || std::ranges::count(options.tile, 0) != 0) {
        throw BindingError("apply: tile is a side, or a width and a height, of at least 1.");
    }
    return area;
}

ResultForm form_of(const Job& job, const PixelStore& image, const ApplyOptions& options) {
    const Rect area = area_of(image, options);
    const layout::Format& format = *job.output.format;
    Shape shape{static_cast<std::uint64_t>(area.height), static_cast<std::uint64_t>(area.width)};
    if (format.channels > 1 || image.shape().size() > 2) shape.push_back(format.channels);
    return {shape, scalar_type(format.scalar)};
}

/// Calls `after` for each pass, with the number of those that follow it.
Texture run_whole(const Job& job, const Texture& input, bool expendable,
                  const std::function<void(std::int64_t later)>& after = {}) {
    for (const image::ExtraInput& extra : job.extras) job.bind_whole(extra);
    const Size size = input.size();
    return image::PingPong(job, input, expendable)
        .run(job.kernel, job.passes, [&](std::int64_t later) {
            job.kernel.run({size[0], size[1]});
            if (after) after(later);
        });
}

void run_whole(const Job& job, PixelStore& image, PixelStore& out, const Rect& bounds,
               bool shows_progress) {
    const Device& device = job.kernel.device();
    image::Progress progress(shows_progress);
    // The device is kept only a little ahead, so that progress is true and Ctrl-C stops the work.
    vulkan::Stream& stream = device.context()->stream();
    const std::int64_t stride = std::max<std::int64_t>(
        image::usual_tile_area(device.info()) / (bounds.width * bounds.height), 1);
    vulkan::Ticket earlier = 0;
    const auto pace = [&](std::int64_t later) {
        if (later % stride != 0) return;
        const vulkan::Ticket ticket = stream.record([](vulkan::Encoder&) {});
        stream.flush();
        stream.wait(std::exchange(earlier, ticket));
        progress.update(1 -
                        (static_cast<double>(later + stride) / static_cast<double>(job.passes)));
    };
    const Texture input = job.input.texture({bounds.width, bounds.height}, device);
    if (job.parameter(job.source).used) image::upload_window(image, bounds, input, {});
    const Texture result = run_whole(job, input, true, pace);
    const image::Pair tile =
        image::usual_tile(bounds, {1, 1}, image::chunks_of(out), device.info());
    progress.set_stage(1, 1);
    image::stream_tiles(
        image::tiles_of(bounds, tile),
        [&](const Rect& part) { return image::TileResult{image::part_of(result, {}, part), part}; },
        out, progress);
}

/// What is left to do for a shader that cannot be tiled.
std::string whole_image_advice(const Job& job, const Rect& bounds) {
    const DeviceInfo& device = job.kernel.device().info();
    if (image::fits_whole(job, bounds, device.memory)) {
        return "It can run on the whole image, so ask for no tile, region or memory budget, and "
               "give a Dask array as one chunk.";
    }
    return text::cat("It can only run on a whole image, of at most ", device.limits.max_texture_2d,
                     " pixels a side and ", text::byte_count(device.memory), " on ", device.name,
                     "; this one is ", bounds.width, "x", bounds.height, ".");
}

/// `out` stands for the whole result. Only tiles need to ask whether it `overwrites_input`.
ApplyStats run(const Job& job, PixelStore& image, PixelStore& out, const Rect& area,
               const ApplyOptions& options, const std::function<bool()>& overwrites_input) {
    const Rect bounds = image::bounds_of(image, "The image");
    const DeviceInfo& device = job.kernel.device().info();
    const bool may_be_whole = options.tile.empty() && area == bounds;
    if (!may_be_whole || !image::fits_whole(job, bounds, image::memory_budget(options, device))) {
        try {
            return image::run_tiled(job, image, out, area, options, overwrites_input());
        } catch (const spirv::Untileable& reason) {
            // The usual budget is only a preference.
            if (!may_be_whole ||
                !image::fits_whole(job, bounds, options.memory.value_or(device.memory))) {
                throw LimitError(text::cat("apply: ", job.kernel.shader().name(),
                                           " cannot be tiled: ", reason.what(), ". ",
                                           whole_image_advice(job, bounds)));
            }
        }
    }
    run_whole(job, image, out, bounds, options.progress);
    return {};
}

/// The RGBA format in which pixels of this format are multiplied or divided by alpha.
const layout::Format& alpha_format(const layout::Format& format) {
    if (format.integer()) {
        throw BindingError(text::cat("apply: premultiply needs a normalized or float format, not ",
                                     format.name, "."));
    }
    return layout::format_for(format.scalar, 4, Scalar::f32);
}

ApplyStats store_result(const Job& job, PixelStore& image, PixelStore& out,
                        const ApplyOptions& options) {
    const Rect area = area_of(image, options);
    const Rect given = image::bounds_of(out, "out");
    if (given.width != area.width || given.height != area.height) {
        throw BindingError(text::cat("apply: out is ", given.width, "x", given.height,
                                     ", but the result is ", area.width, "x", area.height, "."));
    }
    if (const auto memory = out.memory(); memory && !memory->writable)
        throw BindingError("apply: out is read-only.");
    if (area.width == 0 || area.height == 0) return {};
    const std::function<bool()> overwrites_input = [&] {
        return image::overlap(image, out) ||
               std::ranges::any_of(job.extras, [&](const auto& extra) {
                   return image::overlap(ArrayStore(extra.pixels), out);
               });
    };
    Placed placed(out, area);
    PixelStore& sink = area.x == 0 && area.y == 0 ? out : placed;
    if (!options.premultiply) return run(job, image, sink, area, options, overwrites_input);
    Premultiplied from(image, alpha_format(*job.input.format));
    Premultiplied to(sink, alpha_format(*job.output.format));
    return run(job, from, to, area, options, overwrites_input);
}

/// The result for a Texture, with an axis of channels where an array's would have one.
Texture shaped(const Texture& result, const Texture& image) {
    runtime::TextureState state = runtime::state_of(result);
    state.channel_axis = state.format->channels > 1 || runtime::state_of(image).channel_axis;
    return *Texture::from(Resource(std::make_shared<runtime::TextureState>(std::move(state))));
}

Array result_of(const Job& job, PixelStore& image, const ApplyOptions& options) {
    const ResultForm form = form_of(job, image, options);
    Array result = Array::empty(form.element, form.shape);
    ArrayStore out(result);
    store_result(job, image, out, options);
    return result;
}

}  // namespace

Array apply(const Kernel& kernel, const Array& image, const ApplyOptions& options) {
    ArrayStore source(image);
    return result_of(Job(kernel, source, options), source, options);
}

Texture apply(const Kernel& kernel, const Texture& image, const ApplyOptions& options) {
    const runtime::TextureState& state = runtime::state_of(image);
    runtime::require_same_device(state, kernel.device(), "image");
    if (state.axes() != 2 || state.dimension != Dimension::d2 || image.samples() > 1) {
        throw BindingError(
            text::cat("apply takes a plain 2D texture, not ", state.describe(), "."));
    }
    const Job job(kernel, ArrayStore({.element = image.dtype(), .shape = image.shape()}), options,
                  &image);
    if (options.tile.empty() && !options.memory && !options.region && !options.premultiply &&
        job.input.format == state.format && state.whole()) {
        return shaped(run_whole(job, image, false), image);
    }
    if (image.mips() > 1) {
        throw LimitError(
            "apply: an image with mip levels cannot be tiled or converted, as that would lose "
            "them. Give it whole, in the source's format, or give its mip(0).");
    }
    ArrayStore source(image.read());
    const Rect area = area_of(source, options);
    const Texture result = job.output.texture({area.width, area.height}, kernel.device());
    result.write(result_of(job, source, options));
    return shaped(result, image);
}

ApplyStats apply_into(const Kernel& kernel, PixelStore& image, PixelStore& out,
                      const ApplyOptions& options) {
    return store_result(Job(kernel, image, options), image, out, options);
}

ApplyStats apply_into(const Kernel& kernel, const Array& image, const Array& out,
                      const ApplyOptions& options) {
    ArrayStore source(image);
    ArrayStore sink(out);
    return apply_into(kernel, source, sink, options);
}

ResultForm result_form(const Kernel& kernel, const PixelStore& image, const ApplyOptions& options) {
    return form_of(Job(kernel, image, options), image, options);
}

}  // namespace pumice
