// Runs a Job in tiles. tile_plan.hpp defines the terms tile, window, halo and sweep.
//
// The halo starts at zero, unless the user gives one. A tile whose loads go beyond it reports that,
// and is discarded and run again with a larger halo. One sweep usually does all passes. More are
// needed if the halo is large compared with the tile, or if the shader wraps around the image's
// edges; the image then waits in a ScratchStore between them.

#include "image/tiling/tiled_run.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "image/ping_pong.hpp"
#include "image/progress.hpp"
#include "image/stores.hpp"
#include "image/textures.hpp"
#include "image/tiling/tile_plan.hpp"
#include "image/tiling/tiled_kernel.hpp"
#include "runtime/resources/sampler_state.hpp"
#include "runtime/resources/tile_streaming.hpp"
#include "support/checked.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

using layout::bounds_of;
using layout::intersection;
using layout::max_image_side;
using runtime::TileResult;
using spirv::Untileable;

/// A load from further away than this may have wrapped around the image's edge, so periodic tiles
/// are tried before the halo grows.
constexpr std::int64_t short_reach = 128;

/// Returns the next halo to try after loads went `reach` pixels away. It at most doubles, since a
/// load beyond the halo gives a wrong pixel, which may send the shader much further than the right
/// one would.
std::int64_t grown_halo(std::int64_t halo, std::int64_t reach) {
    constexpr std::int64_t first_step = 16;
    return std::clamp(reach, halo, std::max(2 * halo, first_step));
}

Int2 preferred_tile_size(const Job& job, const Rect& image, const PixelStore& out,
                         const Size& asked) {
    const auto group = job.kernel.workgroup_size();
    if (asked.empty()) {
        return default_tile(image, {group[0], group[1]}, chunk_size_of(out),
                            job.kernel.device().info());
    }
    const auto side = [](std::uint64_t length, std::uint32_t step) {
        return static_cast<std::int64_t>(
            round_up(std::min<std::uint64_t>(length, max_image_side), step));
    };
    return {side(asked.front(), group[0]), side(asked.back(), group[1])};
}

/// The state of one call of `run_tiled`.
class TiledRun {
public:
    TiledRun(const Job& job, PixelStore& image, const Rect& area, const PixelStore& out,
             const ApplyOptions& options)
        : job_(&job),
          image_(&image),
          area_(area),
          fixed_halo_(options.halo.has_value()),
          budget_(memory_budget(options, job.kernel.device().info())),
          progress_(options.progress) {
        const auto halo = static_cast<std::int64_t>(
            std::min<std::uint64_t>(options.halo.value_or(0), max_image_side));
        geometry_ = {.image = bounds_of(image, "The image"),
                     .workgroup = {job.kernel.workgroup_size()[0], job.kernel.workgroup_size()[1]},
                     .halo = {halo, halo},
                     .preferred_tile =
                         preferred_tile_size(job, bounds_of(image, "The image"), out, options.tile),
                     .max_texture_side = job.kernel.device().info().limits.max_texture_2d};
        // Later sweeps upload results, which may be wider than the image's pixels.
        std::uint64_t bytes = std::max<std::uint64_t>(
            job.bytes_per_pixel(), job.passes > 1 ? 2 * job.output.texel_size() : 0);
        const bool extras_fit = fits_whole(job, geometry_.image, budget_);
        for (const ExtraInput& extra : job.extras) {
            if (extras_fit || !is_image_sized(extra, geometry_.image)) {
                job.bind_whole(extra);
            } else {
                tiled_extras_.push_back(extra);
                bytes += extra.format.texel_size();
            }
        }
        geometry_.max_texture_area = static_cast<std::int64_t>(
            std::min<std::uint64_t>(budget_ / bytes, max_image_side * max_image_side));
        rewrite_kernel();
    }

    ApplyStats run(const Destination& destination) {
        PixelStore& out = *destination.out;
        if (!fixed_halo_) probe_halo();
        // printf output and bounds faults must come once, and from right pixels. So a silent run
        // finds the final halo first.
        if (tiled_->reports()) {
            CroppedStore nowhere(out, {});
            sweep_all(nowhere);
            halo_is_final_ = true;
        }
        std::optional<ScratchStore> held;
        if (destination.overwrites_input())
            held.emplace(geometry_.image, destination.area, out.dtype(), out.shape());
        PixelStore& sink = held ? *held : out;
        CroppedStore cropped(sink, destination.area);
        sweep_all(destination.area == area_ ? sink : cropped);
        if (held) store(*held, destination);
        return stats_;
    }

private:
    /// Runs sweeps until all passes are done.
    void sweep_all(PixelStore& out) {
        stats_.sweeps = 0;
        std::unique_ptr<ScratchStore> done;
        for (std::int64_t passes_left = job_->passes; passes_left > 0;) {
            // If the halo has grown, the previous sweep may have computed too small an area. Start
            // again.
            if (done && !covers_what_is_needed(*done, passes_left)) {
                done.reset();
                passes_left = job_->passes;
            }
            const std::int64_t passes = plan_for(passes_left).passes;
            const Rect area = passes == passes_left
                                  ? area_
                                  : geometry_.computed_area(area_, passes_left - passes);
            std::unique_ptr<ScratchStore> next;
            if (passes < passes_left) {
                next = std::make_unique<ScratchStore>(geometry_.image, area,
                                                      scalar_type(job_->output.scalar),
                                                      Shape{0, 0, job_->output.channels});
            }
            const auto share = [&](std::int64_t rest) {
                return 1 - (static_cast<double>(rest) / static_cast<double>(job_->passes));
            };
            progress_.set_range(share(passes_left), share(passes_left - passes));
            if (!sweep(done.get(), next ? *next : out, area, passes, passes_left)) continue;
            ++stats_.sweeps;
            done = std::move(next);
            passes_left -= passes;
        }
        stats_.halo = std::max(geometry_.halo.x, geometry_.halo.y);
    }

    /// The textures that all tiles of a sweep share.
    struct TileTextures {
        TilePlan plan;
        PingPong passes;
        std::vector<Texture> extras;
    };

    const Device& device() const { return job_->kernel.device(); }

    void rewrite_kernel() {
        if (const auto effect = job_->side_effect())
            throw Untileable(text::cat(*effect, ", and would do so again where tiles overlap"));
        spirv::Tiling tiling;
        tiling.target = job_->target;
        tiling.periodic = geometry_.periodic;
        if (!job_->in_place()) tiling.inputs.push_back(job_->source);
        for (const ExtraInput& extra : tiled_extras_) {
            tiling.inputs.push_back(extra.parameter);
            tiling.samplers.emplace(extra.parameter,
                                    sampling_of(runtime::default_sampler(extra.format, device())));
        }
        if (job_->sampler)
            tiling.samplers.emplace(job_->source, sampling_of(job_->sampler->options()));
        tiled_.emplace(job_->kernel, std::move(tiling), input_alpha());
    }

    InputAlpha input_alpha() const {
        std::vector<layout::Format> formats{job_->input};
        if (job_->passes > 1) formats.push_back(job_->output);
        for (const ExtraInput& extra : tiled_extras_) formats.push_back(extra.format);
        // The second channel of a grey texture is its alpha.
        const auto has_alpha = [&](const layout::Format& format) {
            return format.channels == 4 || (format.channels == 2 && job_->grey);
        };
        if (std::ranges::all_of(formats, has_alpha)) return InputAlpha::all;
        return std::ranges::any_of(formats, has_alpha) ? InputAlpha::some : InputAlpha::none;
    }

    TilePlan plan_for(std::int64_t passes) const {
        if (const std::optional<TilePlan> plan = geometry_.best_plan(passes)) return *plan;
        throw_no_room();
    }

    [[noreturn]] void throw_no_room() const {
        throw Untileable(text::cat("with a halo of ", geometry_.halo.x, "x", geometry_.halo.y,
                                   " pixels not even one workgroup fits in ",
                                   text::byte_count(budget_), " of memory and in textures of ",
                                   geometry_.max_texture_side, " a side"));
    }

    /// Whether an intermediate result holds all pixels that the remaining passes read.
    bool covers_what_is_needed(const ScratchStore& done, std::int64_t passes_left) const {
        const Rect needed = geometry_.computed_area(area_, passes_left);
        return intersection(needed, done.area()) == needed;
    }

    TileTextures make_textures(const TilePlan& plan, const layout::Format& format) const {
        TileTextures textures{
            plan, PingPong(*job_, job_->make_texture(plan.texture, format), true), {}};
        for (const ExtraInput& extra : tiled_extras_) {
            textures.extras.push_back(extra.make_texture(plan.texture, device()));
            tiled_->kernel().set(job_->parameter(extra.parameter).name, textures.extras.back());
        }
        return textures;
    }

    /// Uploads a tile's window and records its passes. The result is the part of the tile in
    /// `area`.
    TileResult start_tile(TileTextures& textures, PixelStore& source, const Rect& tile,
                          const Rect& area) {
        ++stats_.tiles;
        const std::int64_t passes = textures.plan.passes;
        const Rect window = geometry_.window(tile, passes);
        const Int2 origin = geometry_.origin(window, textures.plan);
        if (job_->parameter(job_->source).used)
            upload_window(source, window, textures.passes.input(), origin);
        for (std::size_t i = 0; i < tiled_extras_.size(); ++i) {
            ArrayStore extra(tiled_extras_[i].pixels);
            upload_window(extra, window, textures.extras[i], origin);
        }
        tiled_->begin_tile();
        const Texture result =
            textures.passes.run(tiled_->kernel(), passes, [&](std::int64_t passes_after) {
                const Rect part = geometry_.computed_area(tile, passes_after);
                tiled_->dispatch({.image_size = {geometry_.image.width, geometry_.image.height},
                                  .origin = origin,
                                  .part = part,
                                  .halo_base = geometry_.halo_base(part),
                                  .halo = geometry_.halo,
                                  .number = passes - passes_after,
                                  .reporting = halo_is_final_ ? tile : Rect()});
            });
        const Rect place = intersection(tile, area);
        return {runtime::region_holding(result, origin, place), place,
                [this, pending = tiled_->end_tile()] {
                    const spirv::TileReport report = TiledKernel::wait_for_report(pending);
                    if (report.pass != 0) fault_ = report;
                    return report.pass == 0;
                }};
    }

    /// Grows the halo, or switches to periodic tiles, in response to `fault_`. Throws if neither
    /// helps.
    void adapt_to_fault() {
        if (fault_.foreign_access != 0) {
            throw Untileable(text::cat("a workgroup touches pixels of '",
                                       job_->parameter(job_->target).name,
                                       "' that are not at its own threads' global ids"));
        }
        const std::int64_t reach = std::max(fault_.reach_x, fault_.reach_y);
        if (!geometry_.periodic && (fixed_halo_ || reach > short_reach)) {
            geometry_.periodic = true;
            rewrite_kernel();
        } else if (fixed_halo_) {
            throw LimitError(text::cat("apply: halo=", geometry_.halo.x, " is too small for ",
                                       job_->kernel.shader().name(),
                                       ", which needs a halo of at least ", reach,
                                       " pixels. Raise it, or leave it out to have it found."));
        } else {
            geometry_.halo = {grown_halo(geometry_.halo.x, fault_.reach_x),
                              grown_halo(geometry_.halo.y, fault_.reach_y)};
        }
    }

    /// Finds a first halo by running one workgroup in the middle of the area. That is cheap, and
    /// most shaders read equally far from every workgroup.
    void probe_halo() {
        const Rect tile = geometry_.computed_area(
            {area_.x + (area_.width / 2), area_.y + (area_.height / 2), 1, 1}, 0);
        for (;;) {
            const std::optional<TilePlan> plan = geometry_.plan(1, tile);
            if (!plan) throw_no_room();
            TileTextures textures = make_textures(*plan, job_->input);
            if (start_tile(textures, *image_, tile, tile).is_valid()) return;
            adapt_to_fault();
        }
    }

    /// Runs `passes` of the `passes_left` over `area`. It reads `done`, the previous sweep's
    /// result, or the image if that is null. Returns false if the halo grew so that the sweep must
    /// be planned again.
    bool sweep(ScratchStore* done, PixelStore& out, const Rect& area, std::int64_t passes,
               std::int64_t passes_left) {
        std::vector<Rect> rest{geometry_.computed_area(area, 0)};
        for (;;) {
            const std::optional<TilePlan> plan = geometry_.plan(passes, area);
            if (!plan) return false;
            std::vector<Rect> tiles;
            for (const Rect& part : rest)
                std::ranges::copy(tiles_of(part, plan->tile), std::back_inserter(tiles));
            TileTextures textures =
                make_textures(*plan, done != nullptr ? job_->output : job_->input);
            PixelStore& source = done != nullptr ? *done : *image_;
            const std::size_t stored = runtime::stream_tiles(
                tiles, [&](const Rect& tile) { return start_tile(textures, source, tile, area); },
                out, [&](double share) { progress_.update(share); });
            if (stored == tiles.size()) return true;
            adapt_to_fault();
            if (done != nullptr && !covers_what_is_needed(*done, passes_left)) return false;
            rest.assign(tiles.begin() + static_cast<std::ptrdiff_t>(stored), tiles.end());
        }
    }

    /// Copies a finished result to its destination, a tile at a time.
    void store(ScratchStore& result, const Destination& destination) const {
        const std::vector<Rect> tiles = tiles_of(destination.area, plan_for(1).tile);
        PixelStore& out = *destination.out;
        auto next = tiles.begin();
        destination.finish([&] {
            for (; next != tiles.end(); ++next) {
                check_interrupt();
                // A store of the user's gets a contiguous array, which it may keep.
                const Array pixels = result.read(*next);
                out.write(*next, out.memory() ? pixels : pixels.copy());
            }
        });
    }

    const Job* job_;
    PixelStore* image_;
    Rect area_;
    bool fixed_halo_;
    /// Whether a whole run has succeeded with the current halo.
    bool halo_is_final_ = false;
    std::uint64_t budget_;
    TileGeometry geometry_;
    /// The extra inputs that are tiled with the image.
    std::vector<ExtraInput> tiled_extras_;
    std::optional<TiledKernel> tiled_;
    /// The report of the last tile that went wrong.
    spirv::TileReport fault_;
    ProgressBar progress_;
    ApplyStats stats_;
};

}  // namespace

ApplyStats run_tiled(const Job& job, PixelStore& image, const Rect& area,
                     const Destination& destination, const ApplyOptions& options) {
    return TiledRun(job, image, area, *destination.out, options).run(destination);
}

}  // namespace pumice::image
