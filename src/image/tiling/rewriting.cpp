#include "image/tiling/rewriting.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/sampler_state.hpp"

namespace pumice::image {
namespace {

spirv::Sampling sampling_of(const SamplerOptions& sampler) {
    return {sampler.filter == Filter::linear, sampler.wrap};
}

bool is_tiled(const spirv::Tiling& tiling, std::size_t parameter) {
    return std::ranges::count(tiling.inputs, parameter, &spirv::TiledInput::parameter) != 0;
}

/// Makes border samplers exact on a device whose loads outside an image have an alpha of 0 or 1. A
/// format with no alpha channel needs nothing, since its alpha is 1 in the border too.
void clear_borders(const Job& job, const Step& step, spirv::Tiling& tiling) {
    std::vector<layout::Format> formats{step.input};
    if (step.passes > 1 && step.target) formats.push_back(step.target->format);
    if (job.rounds > 1 && &step == job.steps.data() && !job.results.empty())
        formats.push_back(step.format_to_read(job.results[0].format));
    for (const BoundImage& image : step.images) {
        if (is_tiled(tiling, image.parameter)) formats.push_back(image.format);
    }
    // The second channel of a grey texture is its alpha.
    const auto has_alpha = [&](const layout::Format& format) {
        return format.channels == 4 || (format.channels == 2 && job.grey);
    };
    for (auto& [parameter, sampling] : tiling.samplers) {
        if (sampling.wrap != Wrap::border) continue;
        sampling.clears_border = std::ranges::all_of(formats, has_alpha);
        if (!sampling.clears_border && std::ranges::any_of(formats, has_alpha)) {
            throw spirv::Untileable(
                "it has a border sampler, only some of its inputs have an alpha channel, and the "
                "device lacks robustImageAccess2");
        }
    }
}

}  // namespace

Kernel rewritten_for_tiles(const Job& job, const Step& step, const Kernel& latest,
                           spirv::Tiling tiling) {
    const DeviceInfo& device = job.device().info();
    const bool loads_zeros = device.has("robustImageAccess2");
    if (!loads_zeros && !device.has("robustImageAccess"))
        throw spirv::Untileable("the device lacks robustImageAccess");
    const std::vector<Parameter>& all = step.kernel.parameters();
    for (const auto& [name, value] : step.kernel.bindings()) {
        if (const std::optional<Sampler> sampler = runtime::sampler_in(value)) {
            tiling.samplers[std::ranges::find(all, name, &Parameter::name) - all.begin()] =
                sampling_of(sampler->options());
        }
    }
    for (const BoundImage& image : step.images) {
        if (is_tiled(tiling, image.parameter)) {
            tiling.samplers[image.parameter] =
                sampling_of(runtime::default_sampler(image.format, job.device()));
        }
    }
    if (step.source && step.sampler)
        tiling.samplers[*step.source] = sampling_of(step.sampler->options());
    if (!loads_zeros) clear_borders(job, step, tiling);
    const spirv::Program& program = step.kernel.state()->executable->program;
    return runtime::with_program(latest, spirv::with_tiling(program, tiling));
}

}  // namespace pumice::image
