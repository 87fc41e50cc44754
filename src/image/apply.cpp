#include "pumice/apply.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include "image/job.hpp"
#include "image/progress.hpp"
#include "image/textures.hpp"
#include "image/tiling/tile_plan.hpp"
#include "image/tiling/tiled_kernel.hpp"
#include "runtime/kernel/kernel_queries.hpp"
#include "runtime/pacing.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using image::Job;

Rect area_of(const PixelStore& image, const ApplyOptions& options) {
    const Rect bounds = runtime::bounds_of(image, "The image");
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
    const runtime::PixelForm& form = job.output;
    Shape shape{static_cast<std::uint64_t>(area.height), static_cast<std::uint64_t>(area.width)};
    if (form.channels > 1 || image.shape().size() > 2) shape.push_back(form.channels);
    return {shape, scalar_type(form.scalar), scalar_type(form.snorm ? Scalar::f32 : form.scalar),
            runtime::side_effect_of(job.kernel, job.target).has_value()};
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
    runtime::Pacer pacer(device);
    const std::int64_t stride = std::max<std::int64_t>(
        image::usual_tile_area(device.info()) / (bounds.width * bounds.height), 1);
    const auto pace = [&](std::int64_t later) {
        if (later % stride != 0) return;
        pacer.step();
        check_interrupt();
        progress.update(1 -
                        (static_cast<double>(later + stride) / static_cast<double>(job.passes)));
    };
    const Texture input = job.input.texture({bounds.width, bounds.height}, device);
    if (job.parameter(job.source).used) runtime::upload_window(image, bounds, input, {});
    const Texture result = run_whole(job, input, true, pace);
    const runtime::Pair tile =
        image::usual_tile(bounds, {1, 1}, image::chunks_of(out), device.info());
    runtime::stream_tiles(
        runtime::tiles_of(bounds, tile),
        [&](const Rect& part) {
            return runtime::TileResult{runtime::part_of(result, {}, part), part};
        },
        out);
}

/// What is left to do for a shader that cannot be tiled.
std::string whole_image_advice(const Job& job, const Rect& bounds) {
    const DeviceInfo& device = job.kernel.device().info();
    if (image::fits_whole(job, bounds, device.memory)) {
        return text::cat(
            "It can run on the whole image, so ask for no tile, region or memory budget",
            runtime::side_effect_of(job.kernel, job.target)
                ? "."
                : ", and give a Dask array as one chunk.");
    }
    return text::cat("It can only run on a whole image, of at most ", device.limits.max_texture_2d,
                     " pixels a side and ", text::byte_count(device.memory), " on ", device.name,
                     "; this one is ", bounds.width, "x", bounds.height, ".");
}

/// `out` stands for the whole result. Only tiles need to ask whether it `overwrites_input`.
ApplyStats run(const Job& job, PixelStore& image, PixelStore& out, const Rect& area,
               const ApplyOptions& options, const std::function<bool()>& overwrites_input) {
    const Rect bounds = runtime::bounds_of(image, "The image");
    const DeviceInfo& device = job.kernel.device().info();
    const bool may_be_whole = options.tile.empty() && area == bounds;
    if (!may_be_whole || !image::fits_whole(job, bounds, image::memory_budget(options, device))) {
        try {
            return image::run_tiled(job, image, out, area, options, overwrites_input());
        } catch (const runtime::Untileable& reason) {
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

/// Whether the kernel reads memory that lies in `out`, which it would at each dispatch.
bool is_bound(const Job& job, const PixelStore& out) {
    return std::ranges::any_of(job.kernel.bindings(), [&](const auto& binding) {
        const Value& value = binding.second;
        if (const auto* resource = value.get_if<Resource>())
            return image::overlap(runtime::buffer_behind(*resource), out);
        const auto* bytes = value.get_if<Bytes>();
        const Array* array = bytes != nullptr ? &bytes->data : value.get_if<Array>();
        return array != nullptr && image::overlap(ArrayStore(*array), out);
    });
}

ApplyStats store_result(const Job& job, PixelStore& image, PixelStore& out,
                        const ApplyOptions& options) {
    const Rect area = area_of(image, options);
    const Rect given = runtime::bounds_of(out, "out");
    if (given.width != area.width || given.height != area.height) {
        throw BindingError(text::cat("apply: out is ", given.width, "x", given.height,
                                     ", but the result is ", area.width, "x", area.height, "."));
    }
    if (const auto memory = out.memory(); memory && !memory->writable)
        throw BindingError("apply: out is read-only.");
    if (area.width == 0 || area.height == 0) return {};
    const auto overwrites_input = [&] { return image::overlap(image, out) || is_bound(job, out); };
    image::Placed placed(out, {area.x, area.y});
    PixelStore& sink = area.x == 0 && area.y == 0 ? out : placed;
    std::optional<image::Premultiplied> from, to;
    return run(job, job.multiplies ? from.emplace(image, job.input) : image,
               job.divides ? to.emplace(sink, job.output) : sink, area, options, overwrites_input);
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
    runtime::require_device(image, kernel.device(), "image");
    if (!runtime::is_plain_2d(image)) {
        throw BindingError(
            text::cat("apply takes a plain 2D texture, not ", runtime::describe(image), "."));
    }
    const Job job(kernel, ArrayStore({.element = image.dtype(), .shape = image.shape()}), options,
                  &image);
    if (options.tile.empty() && !options.memory && !options.region && !options.premultiply &&
        job.input.format == image.format() && runtime::is_whole(image)) {
        return runtime::shaped_like(run_whole(job, image, false), image);
    }
    if (image.mips() > 1) {
        throw LimitError(
            "apply: an image with mip levels cannot be tiled or converted, as that would lose "
            "them. Give it whole, in the source's format, or give its mip(0).");
    }
    const bool sampled = job.parameter(job.source).kind != ParameterKind::storage_texture;
    ArrayStore source(image::pixels_for(image, job.input, sampled));
    const Rect area = area_of(source, options);
    const Texture result = job.output.texture({area.width, area.height}, kernel.device());
    result.write(result_of(job, source, options));
    return runtime::shaped_like(result, image);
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

ApplyStats apply_into(const Kernel& kernel, PixelStore& image, const Texture& out,
                      const ApplyOptions& options) {
    const Job job(kernel, image, options);
    const ResultForm form = form_of(job, image, options);
    const Array result = Array::empty(form.picture_element, form.shape);
    ArrayStore sink(result);
    const ApplyStats stats = store_result(job, image, sink, options);
    out.write(result);
    return stats;
}

ResultForm result_form(const Kernel& kernel, const PixelStore& image, const ApplyOptions& options) {
    return form_of(Job(kernel, image, options), image, options);
}

}  // namespace pumice
