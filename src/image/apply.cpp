// The entry points of `apply`. They check the arguments, and choose between running on the whole
// image and running in tiles. job.hpp has an overview.

#include "pumice/apply.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "image/aliasing.hpp"
#include "image/job.hpp"
#include "image/stores.hpp"
#include "image/textures.hpp"
#include "image/tiling/tiled_run.hpp"
#include "image/whole_run.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "spirv/passes/tiling/local_writes.hpp"
#include "spirv/passes/tiling/tiling.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using image::Job;

/// Checks the `region` and `tile` options, and returns the part of the image to compute.
Rect checked_area(const PixelStore& image, const ApplyOptions& options) {
    const Rect bounds = layout::bounds_of(image, "The image");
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
    const Rect area = checked_area(image, options);
    const layout::Format& format = job.output;
    const bool snorm = format.encoding == layout::Encoding::snorm;
    Shape shape{static_cast<std::uint64_t>(area.height), static_cast<std::uint64_t>(area.width)};
    if (format.channels > 1 || image.shape().size() > 2) shape.push_back(format.channels);
    return {shape, scalar_type(format.scalar), scalar_type(snorm ? Scalar::f32 : format.scalar),
            job.side_effect().has_value()};
}

/// Returns the advice that ends the error for a shader that cannot be tiled.
std::string whole_image_advice(const Job& job, const Rect& bounds) {
    const DeviceInfo& device = job.kernel.device().info();
    if (image::fits_whole(job, bounds, device.memory)) {
        return text::cat(
            "It can run on the whole image, so ask for no tile, region or memory budget",
            job.side_effect() ? "." : ", and give a Dask array as one chunk.");
    }
    return text::cat("It can only run on a whole image, of at most ", device.limits.max_texture_2d,
                     " pixels a side and ", text::byte_count(device.memory), " on ", device.name,
                     "; this one is ", bounds.width, "x", bounds.height, ".");
}

/// Runs on the whole image if that fits, and else in tiles. `out` is addressed in the image's
/// coordinates. `overwrites_input` is a function because it is slow, and seldom needed.
ApplyStats run(const Job& job, PixelStore& image, PixelStore& out, const Rect& area,
               const ApplyOptions& options, const std::function<bool()>& overwrites_input) {
    const Rect bounds = layout::bounds_of(image, "The image");
    const DeviceInfo& device = job.kernel.device().info();
    // A region can be cut from the whole result, unless the rest would leave its mark in a buffer.
    const bool may_run_all = area == bounds || (!options.as_chunk && !job.side_effect());
    const bool must_run_all = area == bounds || (may_run_all && !writes_locally(job.kernel));
    const bool may_be_whole = options.tile.empty() && may_run_all;
    if (!may_be_whole || !must_run_all ||
        !image::fits_whole(job, bounds, image::memory_budget(options, device))) {
        try {
            return image::run_tiled(job, image, must_run_all ? bounds : area,
                                    {&out, area, overwrites_input}, options);
        } catch (const spirv::Untileable& reason) {
            // The default budget is only a preference, so a shader that cannot be tiled may exceed
            // it.
            if (!may_be_whole ||
                !image::fits_whole(job, bounds, options.memory.value_or(device.memory))) {
                throw LimitError(text::cat("apply: ", job.kernel.shader().name(),
                                           " cannot be tiled: ", reason.what(), ". ",
                                           whole_image_advice(job, bounds)));
            }
        }
    }
    image::run_whole(job, image, {&out, area, overwrites_input}, options.progress);
    return {};
}

/// Checks `out`, wraps both stores in the adapters that the options call for, and runs the job.
ApplyStats store_result(const Job& job, PixelStore& image, PixelStore& out,
                        const ApplyOptions& options) {
    const Rect area = checked_area(image, options);
    const Rect given = layout::bounds_of(out, "out");
    if (given.width != area.width || given.height != area.height) {
        throw BindingError(text::cat("apply: out is ", given.width, "x", given.height,
                                     ", but the result is ", area.width, "x", area.height, "."));
    }
    if (const auto memory = out.memory(); memory && !memory->writable)
        throw BindingError("apply: out is read-only.");
    if (area.width == 0 || area.height == 0) return {};
    const auto overwrites_input = [&] {
        return !options.separate_out &&
               (may_share_storage(image, out) || image::may_be_bound(job.kernel, out));
    };
    image::OffsetStore shifted(out, {area.x, area.y});
    PixelStore& sink = area.x == 0 && area.y == 0 ? out : shifted;
    std::optional<image::PremultipliedStore> from, to;
    return run(job, job.multiplies_alpha ? from.emplace(image, job.input) : image,
               job.divides_alpha ? to.emplace(sink, job.output) : sink, area, options,
               overwrites_input);
}

/// Stores the result in an array that nothing else refers to yet.
ApplyStats store_in_new_array(const Job& job, PixelStore& image, const Array& result,
                              ApplyOptions options) {
    options.separate_out = true;
    ArrayStore out(result);
    return store_result(job, image, out, options);
}

Array result_of(const Job& job, PixelStore& image, const ApplyOptions& options) {
    const ResultForm form = form_of(job, image, options);
    Array result = Array::empty(form.element, form.shape);
    store_in_new_array(job, image, result, options);
    return result;
}

/// Returns a handle to `result` that reads back without an axis of channels if `image` does, and if
/// it has only one channel.
Texture with_axes_like(const Texture& result, const Texture& image) {
    runtime::TextureState state = runtime::state_of(result);
    state.channel_axis = state.format->channels > 1 || runtime::state_of(image).channel_axis;
    return runtime::make_texture(std::move(state));
}

}  // namespace

Array apply(const Kernel& kernel, const Array& image, const ApplyOptions& options) {
    ArrayStore source(image);
    return result_of(Job(kernel, source, options), source, options);
}

Texture apply(const Kernel& kernel, const Texture& image, const ApplyOptions& options) {
    const runtime::TextureState& state = runtime::state_of(image);
    runtime::require_same_device(state, kernel.device(), "image");
    if (!state.is_plain_2d()) {
        throw BindingError(
            text::cat("apply takes a plain 2D texture, not ", state.describe(), "."));
    }
    const Job job(kernel, ArrayStore({.element = image.dtype(), .shape = image.shape()}), options,
                  &image);
    if (options.tile.empty() && !options.memory && !options.region && !options.premultiply &&
        job.input.name == image.format() && state.whole()) {
        return with_axes_like(image::run_passes(job, image, false), image);
    }
    if (image.mips() > 1) {
        throw LimitError(
            "apply: an image with mip levels cannot be tiled or converted, as that would lose "
            "them. Give it whole, in the source's format, or give its mip(0).");
    }
    const bool sampled = job.parameter(job.source).kind != ParameterKind::storage_texture;
    ArrayStore source(image::read_for_format(image, job.input, sampled));
    const Rect area = checked_area(source, options);
    const Texture result = job.make_texture({area.width, area.height}, job.output);
    result.write(result_of(job, source, options));
    return with_axes_like(result, image);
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
    const ApplyStats stats = store_in_new_array(job, image, result, options);
    out.write(result);
    return stats;
}

ResultForm result_form(const Kernel& kernel, const PixelStore& image, const ApplyOptions& options) {
    return form_of(Job(kernel, image, options), image, options);
}

bool writes_locally(const Kernel& kernel) {
    return spirv::has_local_image_writes(kernel.state()->executable->program);
}

}  // namespace pumice
