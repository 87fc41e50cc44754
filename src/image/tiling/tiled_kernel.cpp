#include "image/tiling/tiled_kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "runtime/kernel/kernel_queries.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/kernel/requirements.hpp"
#include "runtime/resources/tiles.hpp"
#include "spirv/passes/tiling/tiling.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

using ReportWords = std::array<std::uint32_t, sizeof(spirv::TileReport) / 4>;

spirv::Sampling sampling_of(const SamplerOptions& sampler) {
    return {sampler.filter == Filter::linear, sampler.wrap};
}

spirv::Tiling tiling_of(const Kernel& kernel, const TiledTextures& textures) {
    spirv::Tiling tiling{textures.inputs, textures.target, {}, textures.periodic};
    for (const auto& [index, sampler] : textures.samplers)
        tiling.samplers[index] = sampling_of(sampler);
    const std::vector<Parameter>& all = kernel.parameters();
    for (const auto& [name, value] : kernel.bindings()) {
        if (const std::optional<Sampler> sampler = sampler_in(value)) {
            tiling.samplers[std::ranges::find(all, name, &Parameter::name) - all.begin()] =
                sampling_of(sampler->options());
        }
    }
    return tiling;
}

Kernel tiled(const Kernel& kernel, const TiledTextures& textures) {
    const spirv::Program& program = kernel.state()->executable->program;
    if (const auto effect = side_effect_of(kernel, textures.target))
        throw Untileable(text::cat(*effect, ", and would do so again where tiles overlap"));
    if (!target_of(kernel.device().info()).robust_images)
        throw Untileable("the device lacks robustImageAccess");
    try {
        return rewritten(kernel, spirv::with_tiling(program, tiling_of(kernel, textures)));
    } catch (const spirv::Untileable& reason) {
        throw Untileable(reason.what());
    }
}

List value_of(Pair pair) { return {pair.x, pair.y}; }

ReportScope scope_of(const Rect& pixels, Pair group, Pair image_size) {
    if (pixels.width == 0) return {.first = ReportScope::highest, .last = {}};
    const Rect threads = aligned(pixels, group);
    const auto id = [](std::int64_t value) { return static_cast<std::uint32_t>(value); };
    return {
        .first = {id(threads.x), id(threads.y), 0},
        .last = {id(threads.x + threads.width - 1), id(threads.y + threads.height - 1), UINT32_MAX},
        .last_wanted = {id(image_size.x - 1), id(image_size.y - 1), 0}};
}

}  // namespace

TiledKernel::TiledKernel(const Kernel& original, const TiledTextures& textures)
    : kernel_(tiled(original, textures)),
      report_(Buffer::zeros({ReportWords().size()}, scalar_type(Scalar::u32), original.device())) {
    kernel_.set(spirv::report_parameter, report_.as_bytes());
}

bool TiledKernel::reports() const { return kernel_.state()->executable->reports(); }

void TiledKernel::begin_tile() const { report_.clear(); }

void TiledKernel::dispatch(const TilePass& pass) const {
    const Pair group{kernel_.workgroup_size()[0], kernel_.workgroup_size()[1]};
    const auto groups = [&](const Rect& rect) {
        const Rect whole = aligned(rect, group);
        return Pair{whole.width / group.x, whole.height / group.y};
    };
    const Rect &part = pass.part, &base = pass.base;
    const Pair total = groups({0, 0, pass.image_size.x, pass.image_size.y});
    kernel_.set({{std::string(spirv::tile_parameter),
                  Record{{"origin", value_of(pass.origin)},
                         {"size", value_of(pass.image_size)},
                         {"first", value_of({part.x, part.y})},
                         {"last", value_of({base.x + base.width - 1, base.y + base.height - 1})},
                         {"halo", value_of(pass.halo)},
                         {"pass", pass.number}}},
                 {std::string(spirv::grid_parameter),
                  Record{{"first", List{part.x / group.x, part.y / group.y, 0}},
                         {"total", List{total.x, total.y, 1}}}}});
    kernel_.state()->scope = scope_of(pass.reporting, group, pass.image_size);
    kernel_.dispatch(groups(part).x, groups(part).y);
}

std::function<std::optional<TileFault>()> TiledKernel::end_tile() const {
    return [words = report_.read_async()]() -> std::optional<TileFault> {
        const auto report = std::bit_cast<spirv::TileReport>(words.result().to<ReportWords>());
        if (report.pass == 0) return {};
        return TileFault{{report.reach_x, report.reach_y}, report.strayed != 0};
    };
}

}  // namespace pumice::runtime
