// The entry points of `apply`. job/job.hpp has an overview.

#include "pumice/apply.hpp"

#include <optional>
#include <utility>

#include "image/execution.hpp"
#include "image/textures.hpp"
#include "image/tiling/router.hpp"
#include "image/whole_run.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "spirv/passes/tiling/local_writes.hpp"

namespace pumice {
namespace {

using image::Job;
using image::Outputs;

Array result_of(const Job& job, const ApplyOptions& options) {
    const std::size_t returned = job.unnamed_result(options);
    if (returned == job.results.size()) {
        image::execute(job, Outputs(job, {}, options), options);
        return Array::empty(scalar_type(Scalar::u8), {0});
    }
    const ResultForm form = job.form_of(returned);
    Array result = Array::empty(form.element, form.shape);
    image::execute(job, Outputs(job, result, options), options);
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

Array apply(const ApplyPipeline& pipeline, const Array& image, const ApplyOptions& options) {
    return result_of(Job(pipeline, image, options), options);
}

Array apply(const ApplyPipeline& pipeline, std::nullopt_t no_image, const ApplyOptions& options) {
    return result_of(Job(pipeline, no_image, options), options);
}

Texture apply(const ApplyPipeline& pipeline, const Texture& image, const ApplyOptions& options) {
    const Job job(pipeline, image, options);
    const std::size_t returned = job.unnamed_result(options);
    const bool has_result = returned < job.results.size();
    if (image::stays_on_device(job, options)) {
        const Outputs others(job, {}, options);
        const std::vector<Texture> results = image::run_whole(job, 0, nullptr, {});
        others.write_textures(results);
        return has_result ? with_axes_like(results[returned], image) : image;
    }
    const Array pixels = result_of(job, options);
    if (!has_result) return image;
    const Texture result =
        image::empty_texture(layout::extent_of(job.area), job.axes, job.results[returned].format,
                             job.grey, job.device());
    result.write(pixels);
    return with_axes_like(result, image);
}

ApplyStats apply_into(const ApplyPipeline& pipeline, const ImageRef& image, const ImageRef& out,
                      const ApplyOptions& options) {
    const Job job(pipeline, image, options);
    const Outputs outputs(job, out, options);
    ApplyStats stats = image::execute(job, outputs, options);
    stats.losses = outputs.losses();
    return stats;
}

std::vector<ResultForm> result_forms(const ApplyPipeline& pipeline, const ImageRef& image,
                                     const ApplyOptions& options) {
    const Job job(pipeline, image, options);
    std::vector<ResultForm> forms;
    forms.reserve(job.results.size());
    for (std::size_t i = 0; i < job.results.size(); ++i) forms.push_back(job.form_of(i));
    return forms;
}

ResultForm result_form(const ApplyPipeline& pipeline, const PixelStore& image,
                       const ApplyOptions& options) {
    const Shape shape = image.shape();
    const Array outline{.element = image.dtype(),
                        .shape = shape,
                        .strides = std::vector<std::int64_t>(shape.size())};
    const std::vector<ResultForm> forms = result_forms(pipeline, outline, options);
    if (forms.empty())
        throw BindingError(
            "apply: there is no result, since no shader writes to an unbound texture.");
    return forms[0];
}

bool works_on_volumes(const ApplyPipeline& pipeline, const ApplyOptions& options) {
    return image::axes_of(image::steps_with_options(pipeline, true, options).front()) == 3;
}

std::vector<Rect> likely_sources(const ApplyPipeline& pipeline, const ImageRef& image,
                                 const std::vector<Rect>& regions, std::uint64_t halo,
                                 const ApplyOptions& options) {
    ApplyOptions assumed = options;
    assumed.halo = options.halo.value_or(halo);
    const Job job(pipeline, image, assumed);
    std::vector<Rect> sources(regions.size(), layout::rect_between({}, job.steps[0].source_size));
    try {
        image::Router router(job, false);
        for (image::TiledStep& step : router.steps()) {
            if (step.surveys()) step.begin_page(0);
        }
        for (std::size_t i = 0; i < regions.size(); ++i)
            sources[i] = router.source_area({0, job.stage_count()}, regions[i], true);
    } catch (const image::CannotTile&) {
        return sources;  // A shader that cannot be tiled needs the whole image.
    }
    return sources;
}

bool writes_locally(const Kernel& kernel) {
    return spirv::has_local_image_writes(kernel.state()->executable->program);
}

}  // namespace pumice
