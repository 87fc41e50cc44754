// Runs a Job in tiles, and learns its halo from the faults that the rewritten shader reports.
//
// A sweep takes every tile through some of the passes. There is only one sweep unless the halo is
// large beside the tile, or the shader reads across the image's edges.

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "image/job.hpp"
#include "image/progress.hpp"
#include "image/tiling/tile_plan.hpp"
#include "image/tiling/tiled_kernel.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

using runtime::bounds_of;
using runtime::intersection;
using runtime::max_side;
using runtime::TileResult;
using runtime::Untileable;

/// Loads that reach further than this may have wrapped around an edge, which periodic tiles make
/// cheap.
constexpr std::int64_t short_reach = 128;

/// A load beyond the halo gives a wrong pixel, which may send the shader much further than the
/// right one would. So a halo at most doubles.
std::int64_t grown(std::int64_t halo, std::int64_t reach) {
    constexpr std::int64_t first_step = 16;
    return std::clamp(reach, halo, std::max(2 * halo, first_step));
}

Pair first_tile(const Job& job, const Rect& image, const PixelStore& out, const Size& asked) {
    const auto group = job.kernel.workgroup_size();
    if (asked.empty()) {
        return usual_tile(image, {group[0], group[1]}, chunks_of(out), job.kernel.device().info());
    }
    const auto side = [](std::uint64_t length, std::uint32_t step) {
        return static_cast<std::int64_t>(round_up(std::min<std::uint64_t>(length, max_side), step));
    };
    return {side(asked.front(), group[0]), side(asked.back(), group[1])};
}

/// Takes the place of another store, and keeps nothing.
class Discard final : public PixelStore {
public:
    explicit Discard(PixelStore& model) : model_(&model) {}

    Shape shape() const override { return model_->shape(); }
    TypePtr dtype() const override { return model_->dtype(); }
    Array read(const Rect& part) override { return model_->read(part); }
    void write(const Rect& /*part*/, const Array& /*pixels*/) override {}

private:
    PixelStore* model_;
};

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
        const auto halo =
            static_cast<std::int64_t>(std::min<std::uint64_t>(options.halo.value_or(0), max_side));
        geometry_ = {.image = bounds_of(image, "The image"),
                     .workgroup = {job.kernel.workgroup_size()[0], job.kernel.workgroup_size()[1]},
                     .halo = {halo, halo},
                     .wanted = first_tile(job, bounds_of(image, "The image"), out, options.tile),
                     .max_texture_side = job.kernel.device().info().limits.max_texture_2d};
        // Later sweeps upload results, which may be wider than the image's pixels.
        std::uint64_t bytes = std::max<std::uint64_t>(
            job.bytes_per_pixel(), job.passes > 1 ? 2 * job.output.texel_size : 0);
        const bool extras_fit = fits_whole(job, geometry_.image, budget_);
        for (const ExtraInput& extra : job.extras) {
            if (extras_fit || !has_size(extra, geometry_.image)) {
                job.bind_whole(extra);
            } else {
                companions_.push_back(extra);
                bytes += extra.form.texel_size;
            }
        }
        geometry_.max_texture_area = static_cast<std::int64_t>(
            std::min<std::uint64_t>(budget_ / bytes, max_side * max_side));
        rewrite();
    }

    ApplyStats run(PixelStore& out, bool overwrites_input) {
        if (!fixed_halo_) probe();
        // A tile that is tried with too small a halo would report wrong values, and then again.
        if (tiled_->reports()) {
            Discard nowhere(out);
            sweep_all(nowhere, false);
            settled_ = true;
        }
        return sweep_all(out, overwrites_input);
    }

private:
    ApplyStats sweep_all(PixelStore& out, bool overwrites_input) {
        stats_.sweeps = 0;
        std::unique_ptr<Scratch> done;
        for (std::int64_t left = job_->passes; left > 0;) {
            // If the halo has grown, a part of the image may lack what its neighbours now need.
            if (done && !holds_enough(*done, left)) {
                done.reset();
                left = job_->passes;
            }
            const std::int64_t passes = plan_for(left).passes;
            const Rect area = passes == left ? area_ : geometry_.covered(area_, left - passes);
            std::unique_ptr<Scratch> next;
            if (passes < left || overwrites_input) {
                next = std::make_unique<Scratch>(geometry_.image, area, job_->output);
            }
            const auto share = [&](std::int64_t rest) {
                return 1 - (static_cast<double>(rest) / static_cast<double>(job_->passes));
            };
            progress_.set_stage(share(left), share(left - passes));
            if (!sweep(done.get(), next ? *next : out, area, passes, left)) continue;
            ++stats_.sweeps;
            done = std::move(next);
            left -= passes;
        }
        if (done) copy(*done, out);
        stats_.halo = std::max(geometry_.halo.x, geometry_.halo.y);
        return stats_;
    }

    /// The textures of a plan.
    struct Stage {
        TilePlan plan;
        PingPong textures;
        std::vector<Texture> companions;
    };

    const Device& device() const { return job_->kernel.device(); }

    void rewrite() {
        runtime::TiledTextures textures{.target = job_->target, .periodic = geometry_.periodic};
        if (!job_->in_place()) textures.inputs.push_back(job_->source);
        for (const ExtraInput& extra : companions_) {
            textures.inputs.push_back(extra.parameter);
            textures.samplers.emplace(extra.parameter,
                                      runtime::usual_sampler(extra.form.format, device()));
        }
        if (job_->sampler) textures.samplers.emplace(job_->source, job_->sampler->options());
        tiled_.emplace(job_->kernel, textures);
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

    bool holds_enough(const Scratch& done, std::int64_t left) const {
        const Rect needed = geometry_.covered(area_, left);
        return intersection(needed, done.area()) == needed;
    }

    Stage make_stage(const TilePlan& plan, const PixelForm& form) const {
        Stage stage{plan, PingPong(*job_, form.texture(plan.texture, device()), true), {}};
        for (const ExtraInput& extra : companions_) {
            stage.companions.push_back(extra.form.texture(plan.texture, device()));
            tiled_->kernel().set(job_->parameter(extra.parameter).name, stage.companions.back());
        }
        return stage;
    }

    TileResult start(Stage& stage, PixelStore& source, const Rect& tile, const Rect& area) {
        ++stats_.tiles;
        const std::int64_t passes = stage.plan.passes;
        const Rect window = geometry_.window(tile, passes);
        const Pair origin = geometry_.origin(window, stage.plan);
        if (job_->parameter(job_->source).used)
            upload_window(source, window, stage.textures.input(), origin);
        for (std::size_t i = 0; i < companions_.size(); ++i) {
            ArrayStore extra(companions_[i].pixels);
            upload_window(extra, window, stage.companions[i], origin);
        }
        tiled_->begin_tile();
        const Texture result =
            stage.textures.run(tiled_->kernel(), passes, [&](std::int64_t later) {
                const Rect part = geometry_.covered(tile, later);
                tiled_->dispatch({.image_size = {geometry_.image.width, geometry_.image.height},
                                  .origin = origin,
                                  .part = part,
                                  .base = geometry_.reach_base(part),
                                  .halo = geometry_.halo,
                                  .number = passes - later,
                                  .reporting = settled_ ? tile : Rect()});
            });
        const Rect place = intersection(tile, area);
        return {part_of(result, origin, place), place, [this, outcome = tiled_->end_tile()] {
                    const std::optional<runtime::TileFault> fault = outcome();
                    if (fault) fault_ = *fault;
                    return !fault;
                }};
    }

    /// Changes the halo, or the kind of tile, so that the last fault does not come again.
    void learn() {
        if (fault_.strayed) {
            throw Untileable(text::cat("a workgroup touches pixels of '",
                                       job_->parameter(job_->target).name,
                                       "' that are not at its own threads' global ids"));
        }
        const std::int64_t reach = std::max(fault_.reach.x, fault_.reach.y);
        if (!geometry_.periodic && (fixed_halo_ || reach > short_reach)) {
            geometry_.periodic = true;
            rewrite();
        } else if (fixed_halo_) {
            throw LimitError(text::cat("apply: halo=", geometry_.halo.x, " is too small for ",
                                       job_->kernel.shader().name(),
                                       ", which needs a halo of at least ", reach,
                                       " pixels. Raise it, or leave it out to have it found."));
        } else {
            geometry_.halo = {grown(geometry_.halo.x, fault_.reach.x),
                              grown(geometry_.halo.y, fault_.reach.y)};
        }
    }

    /// Most shaders reach as far from one workgroup as from any other, and one is cheap to try.
    void probe() {
        const Rect tile =
            geometry_.covered({area_.x + (area_.width / 2), area_.y + (area_.height / 2), 1, 1}, 0);
        for (;;) {
            const std::optional<TilePlan> plan = geometry_.plan(1, tile);
            if (!plan) throw_no_room();
            Stage stage = make_stage(*plan, job_->input);
            if (start(stage, *image_, tile, tile).accepted()) return;
            learn();
        }
    }

    /// Takes `area` through `passes` of the `left`. False if the sweep must be planned anew.
    bool sweep(Scratch* done, PixelStore& out, const Rect& area, std::int64_t passes,
               std::int64_t left) {
        std::vector<Rect> rest{geometry_.covered(area, 0)};
        for (;;) {
            const std::optional<TilePlan> plan = geometry_.plan(passes, area);
            if (!plan) return false;
            std::vector<Rect> tiles;
            for (const Rect& part : rest)
                std::ranges::copy(tiles_of(part, plan->tile), std::back_inserter(tiles));
            Stage stage = make_stage(*plan, done != nullptr ? job_->output : job_->input);
            PixelStore& source = done != nullptr ? *done : *image_;
            const std::size_t stored = runtime::stream_tiles(
                tiles, [&](const Rect& tile) { return start(stage, source, tile, area); }, out,
                [&](double share) { progress_.update(share); });
            if (stored == tiles.size()) return true;
            learn();
            if (done != nullptr && !holds_enough(*done, left)) return false;
            rest.assign(tiles.begin() + static_cast<std::ptrdiff_t>(stored), tiles.end());
        }
    }

    /// Stores a finished result, through the device so that it is converted like any other.
    void copy(Scratch& result, PixelStore& out) {
        const Pair size = plan_for(1).tile;
        const Texture texture = job_->output.texture(
            {std::min(size.x, area_.width), std::min(size.y, area_.height)}, device());
        runtime::stream_tiles(
            tiles_of(area_, size),
            [&](const Rect& tile) {
                runtime::upload_window(result, tile, texture, {tile.x, tile.y});
                return TileResult{runtime::part_of(texture, {tile.x, tile.y}, tile), tile};
            },
            out);
    }

    const Job* job_;
    PixelStore* image_;
    Rect area_;
    bool fixed_halo_;
    /// A whole run has succeeded with this halo.
    bool settled_ = false;
    std::uint64_t budget_;
    TileGeometry geometry_;
    /// The extra inputs that are tiled with the image.
    std::vector<ExtraInput> companions_;
    std::optional<runtime::TiledKernel> tiled_;
    runtime::TileFault fault_;
    Progress progress_;
    ApplyStats stats_;
};

}  // namespace

ApplyStats run_tiled(const Job& job, PixelStore& image, PixelStore& out, const Rect& area,
                     const ApplyOptions& options, bool overwrites_input) {
    return TiledRun(job, image, area, out, options).run(out, overwrites_input);
}

}  // namespace pumice::image
