#include "image/tiling/tiled_kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/sampler_state.hpp"

namespace pumice::image {
namespace {

using layout::Int2;
using runtime::ReportScope;
using ReportWords = std::array<std::uint32_t, sizeof(spirv::TileReport) / 4>;

/// Makes border samplers exact on a device whose loads outside an image have an alpha of 0 or 1. A
/// format with no alpha channel needs nothing, since its alpha is 1 in the border too.
void clear_borders(spirv::Tiling& tiling, InputAlpha alpha) {
    for (auto& [parameter, sampling] : tiling.samplers) {
        if (sampling.wrap != Wrap::border) continue;
        if (alpha == InputAlpha::some) {
            throw spirv::Untileable(
                "it has a border sampler, only some of its inputs have an alpha channel, and the "
                "device lacks robustImageAccess2");
        }
        sampling.clears_border = alpha == InputAlpha::all;
    }
}

Kernel rewritten_for_tiles(const Kernel& kernel, spirv::Tiling tiling, InputAlpha alpha) {
    const DeviceInfo& device = kernel.device().info();
    const bool loads_zeros = device.has("robustImageAccess2");
    if (!loads_zeros && !device.has("robustImageAccess"))
        throw spirv::Untileable("the device lacks robustImageAccess");
    const std::vector<Parameter>& all = kernel.parameters();
    for (const auto& [name, value] : kernel.bindings()) {
        if (const std::optional<Sampler> sampler = runtime::sampler_in(value)) {
            tiling.samplers[std::ranges::find(all, name, &Parameter::name) - all.begin()] =
                sampling_of(sampler->options());
        }
    }
    if (!loads_zeros) clear_borders(tiling, alpha);
    const spirv::Program& program = kernel.state()->executable->program;
    return runtime::with_program(kernel, spirv::with_tiling(program, tiling));
}

List value_of(Int2 vector) { return {vector.x, vector.y}; }

/// Returns the scope in which the image's threads run, and the workgroups that cover `pixels`
/// report. With no pixels, none do.
ReportScope scope_of(const Rect& pixels, Int2 group, Int2 image_size) {
    const auto id = [](std::int64_t value) { return static_cast<std::uint32_t>(value); };
    ReportScope scope{.first = ReportScope::highest,
                      .last = {},
                      .last_requested = {id(image_size.x - 1), id(image_size.y - 1), 0}};
    if (pixels.width == 0) return scope;
    const Rect threads = aligned(pixels, group);
    scope.first = {id(threads.x), id(threads.y), 0};
    scope.last = {id(threads.x + threads.width - 1), id(threads.y + threads.height - 1),
                  UINT32_MAX};
    return scope;
}

}  // namespace

TiledKernel::TiledKernel(const Kernel& original, spirv::Tiling tiling, InputAlpha alpha)
    : kernel_(rewritten_for_tiles(original, std::move(tiling), alpha)),
      report_(Buffer::zeros({ReportWords().size()}, scalar_type(Scalar::u32), original.device())) {
    kernel_.set(spirv::report_parameter, report_.as_bytes());
}

bool TiledKernel::reports() const { return kernel_.state()->executable->reports(); }

void TiledKernel::begin_tile() const { report_.clear(); }

void TiledKernel::dispatch(const TilePass& pass) const {
    const Int2 group{kernel_.workgroup_size()[0], kernel_.workgroup_size()[1]};
    const auto groups = [&](const Rect& rect) {
        const Rect whole = aligned(rect, group);
        return Int2{whole.width / group.x, whole.height / group.y};
    };
    const Rect &part = pass.part, &base = pass.halo_base;
    const Int2 total = groups({0, 0, pass.image_size.x, pass.image_size.y});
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
    kernel_.state()->report_scope = scope_of(pass.reporting, group, pass.image_size);
    kernel_.dispatch(groups(part).x, groups(part).y);
}

Future TiledKernel::end_tile() const { return report_.read_async(); }

spirv::TileReport TiledKernel::wait_for_report(const Future& pending) {
    return std::bit_cast<spirv::TileReport>(pending.result().to<ReportWords>());
}

}  // namespace pumice::image
