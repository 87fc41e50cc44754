#include "image/tiling/tiled_run.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "image/aliasing.hpp"
#include "image/textures.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

using layout::extent_of;
using layout::intersection;

/// Returns whether a store says where its pixels lie, so that `may_share_storage` does not guess.
bool is_locatable(const PixelStore& store) {
    return store.memory() || store.buffer() || !store.identity().empty();
}

/// Throws if a step writes to something bound that it also reads as an image, or that is the Job's
/// image. Later tiles would read what earlier ones wrote.
void check_separate(const Job& job, const Step& step) {
    std::vector<const PixelStore*> read;
    if (job.image.store && !job.image.texture) read.push_back(job.image.store.get());
    for (const BoundImage& image : step.images) {
        if (!image.is_written) read.push_back(image.store.get());
    }
    const Value accumulators = accumulator_values(step, step.kernel);
    for (const PixelStore* input :
         read | std::views::filter([](auto* it) { return is_locatable(*it); })) {
        const auto overwrites = [&](const BoundImage& it) {
            return it.is_written && is_locatable(*it.store) && may_share_storage(*it.store, *input);
        };
        if (std::ranges::any_of(step.images, overwrites) || may_hold(accumulators, *input))
            throw spirv::Untileable("it writes to a binding that may be an image which it reads");
    }
}

/// Returns whether what `writer` writes to its bindings might change those of `reader`.
bool may_disturb(const Step& writer, const Step& reader) {
    const Value accumulators = accumulator_values(writer, writer.kernel);
    const auto is_disturbed = [&](const BoundImage& read) {
        return may_hold(accumulators, *read.store) ||
               std::ranges::any_of(writer.images, [&](const BoundImage& it) {
                   return it.is_written && may_share_storage(*it.store, *read.store);
               });
    };
    return may_be_bound(reader.kernel, accumulators) ||
           std::ranges::any_of(reader.images, is_disturbed) ||
           std::ranges::any_of(writer.images, [&](const BoundImage& it) {
               return it.is_written && may_be_bound(reader.kernel, *it.store);
           });
}

/// Cuts a tile in two between workgroups. Returns nothing if it has only one.
std::vector<Rect> halves_of(const Rect& tile, Int3 group) {
    Int3 size = extent_of(layout::aligned(tile, group));
    const std::size_t axis =
        std::ranges::max(std::views::iota(std::size_t{0}, std::size_t{3}), {},
                         [&](std::size_t it) { return size[it] > group[it] ? size[it] : 0; });
    if (size[axis] == group[axis]) return {};
    size[axis] = ((size[axis] / group[axis]) + 1) / 2 * group[axis];
    return layout::tiles_of(tile, size);
}

Rect middle_pixel(const Rect& area) {
    return {
        area.x + (area.width / 2), area.y + (area.height / 2), 1, 1, area.z + (area.depth / 2), 1};
}

double pixels_in(const std::deque<Rect>& rects) {
    double sum = 0;
    for (const Rect& rect : rects) sum += layout::pixel_count(extent_of(rect));
    return sum;
}

}  // namespace

TiledRun::TiledRun(const Job& job, const Rect& area, const Size& tile, std::uint64_t budget,
                   std::uint64_t max_budget)
    : job_(&job),
      area_(area),
      wishes_{tile, budget},
      max_budget_(max_budget),
      router_(job, fits_whole(job, budget)),
      is_probed_(job.steps.size()) {
    for (const Step& step : job.steps) blaming(step, [&] { check_separate(job, step); });
}

Checkpoint TiledRun::checkpoint() {
    Checkpoint saved;
    for (std::size_t i = 0; i < job_->steps.size(); ++i)
        blaming(job_->steps[i], [&] { saved.save(job_->steps[i], router_.steps()[i].kernel()); });
    return saved;
}

void TiledRun::run(std::int64_t page, PixelStore* image, const std::vector<PixelStore*>& outs,
                   const Progress& progress) {
    page_ = page;
    progress_ = progress;
    // printf output and bounds faults must come once, and from right pixels. So a silent run finds
    // the final halos first.
    if (std::ranges::any_of(router_.steps(), &TiledStep::reports)) {
        const Checkpoint before = checkpoint();
        is_silent_ = true;
        run_all_stages(image, {});
        is_silent_ = false;
        before.restore();
    }
    run_all_stages(image, outs);
    for (const TiledStep& step : router_.steps())
        stats_.halo = std::max<std::uint64_t>(stats_.halo, step.largest_halo());
}

void TiledRun::run_all_stages(PixelStore* image, const std::vector<PixelStore*>& outs) {
    stats_.sweeps = 0;
    std::unique_ptr<ScratchStore> done;
    for (std::int64_t first = 0; first < job_->stage_count();) {
        const Stages stages{first, segment_end(first)};
        Sweep last{stages, done ? done.get() : image, outs, job_->area, area_};
        std::unique_ptr<ScratchStore> next;
        if (stages.end < job_->stage_count()) {
            last.area = last.kept = router_.bounds_after(stages.end - 1);
            const bool changes_image = stages.count() > 1 || job_->stage(first).step->target;
            if (changes_image) next = scratch_after(stages.end - 1, last.area);
            last.outs = {next.get()};
        }
        run_segment(last);
        if (next) done = std::move(next);
        first = stages.end;
    }
}

std::int64_t TiledRun::segment_end(std::int64_t first) {
    if (job_->first_with_side_effect() == nullptr) return job_->stage_count();
    std::vector<const Step*> earlier;
    for (std::int64_t number = first; number < job_->stage_count();) {
        const Stage stage = job_->stage(number);
        if (stage.step->side_effect() || !stage.step->target) {
            const bool disturbs = std::ranges::any_of(
                earlier, [&](const Step* reader) { return may_disturb(*stage.step, *reader); });
            return disturbs ? number : number + 1;
        }
        earlier.push_back(stage.step);
        number += stage.step->passes - stage.pass;
    }
    return job_->stage_count();
}

void TiledRun::run_segment(Sweep last) {
    const Stages stages = last.stages;
    PixelStore* const source = last.source;
    for (std::size_t i = 0; i < job_->steps.size(); ++i) router_.steps()[i].begin_page(page_);
    const Int3 group = job_->stage(stages.end - 1).step->workgroup();
    std::deque<Rect> pending{
        intersection(layout::aligned(last.area, group), router_.bounds_after(stages.end - 1))};
    last.pending = &pending;
    std::unique_ptr<ScratchStore> done;
    for (std::int64_t at = stages.first; !pending.empty();) {
        // If a halo has grown, the previous sweep may have computed too small an area. Start again.
        if (done &&
            !layout::contains(done->area(), router_.source_area({at, stages.end}, last.area))) {
            done.reset();
            at = stages.first;
        }
        PixelStore* const latest = done ? done.get() : source;
        const std::int64_t end =
            at + router_.best_count({at, stages.end}, max_stages_, wishes_for(latest, last.outs));
        if (probe({at, end}, last, latest)) continue;
        if (end == stages.end) {
            Sweep sweep = last;
            sweep.stages.first = at;
            sweep.source = latest;
            stats_.sweeps += run_sweep(sweep) ? 1 : 0;
            continue;
        }
        const Rect area = router_.source_area({end, stages.end}, last.area);
        std::unique_ptr<ScratchStore> next = scratch_after(end - 1, area);
        std::deque<Rect> parts{
            intersection(layout::aligned(area, job_->stage(end - 1).step->workgroup()),
                         router_.bounds_after(end - 1))};
        if (!run_sweep({{at, end}, latest, {next.get()}, area, area, &parts})) continue;
        ++stats_.sweeps;
        done = std::move(next);
        at = end;
    }
}

/// Finds a first halo for the next step that has none, by running one workgroup in the middle. That
/// is cheap, and most shaders read equally far from every workgroup. Returns false if there is no
/// such step.
bool TiledRun::probe(Stages stages, const Sweep& last, PixelStore* source) {
    for (std::int64_t end = stages.first + 1; end <= stages.end; ++end) {
        const Stage stage = job_->stage(end - 1);
        if (is_probed_[stage.index] || !router_.steps()[stage.index].guesses()) continue;
        const Rect pixel = middle_pixel(router_.source_area({end, last.stages.end}, last.area));
        std::deque<Rect> parts{intersection(layout::aligned(pixel, stage.step->workgroup()),
                                            router_.bounds_after(end - 1))};
        is_probed_[stage.index] = run_sweep({.stages = {stages.first, end},
                                             .source = source,
                                             .area = pixel,
                                             .pending = &parts,
                                             .is_trial = true});
        return true;
    }
    return false;
}

/// Returns false if a guess has changed, so that the remaining tiles must be planned again.
bool TiledRun::run_sweep(const Sweep& sweep) {
    std::deque<Rect>& pending = *sweep.pending;
    const TileWishes wishes = wishes_for(sweep.source, sweep.outs);
    const std::optional<SweepPlan> plan = router_.plan(sweep.stages, sweep.area, wishes);
    if (!plan) {
        make_room(sweep.stages, middle_pixel(sweep.area));
        return false;
    }
    last_tile_ = plan->tile;
    for (const Rect& part : std::exchange(pending, {}))
        std::ranges::copy(layout::tiles_of(part, plan->tile), std::back_inserter(pending));

    std::optional<PassTextures> textures(std::in_place, *job_, plan->typical.needs);
    std::deque<Rect> started;
    const auto start_next = [&]() -> std::optional<runtime::TileResult> {
        const std::optional<Route> route = next_route(sweep, wishes);
        if (!route) return {};
        TextureNeeds larger = textures->needs();
        larger.cover(route->needs);
        if (larger != textures->needs())
            textures.emplace(*job_, router_.fits(larger, wishes) ? larger : route->needs);
        started.push_back(pending.front());
        pending.pop_front();
        return start_tile(sweep, *route, *textures);
    };
    double pixels_left = pixels_in(pending);
    const auto stored = [&] {
        pixels_left -= layout::pixel_count(extent_of(started.front()));
        started.pop_front();
        if (sweep.is_trial) return;
        const double share_left = pixels_left / layout::pixel_count(extent_of(sweep.area));
        const double stages_left =
            std::min(share_left, 1.0) * static_cast<double>(sweep.stages.count());
        progress_((static_cast<double>(sweep.stages.end) - stages_left) /
                  static_cast<double>(job_->stage_count()));
    };
    if (runtime::stream_tiles(start_next, stored)) {
        if (pending.empty()) return true;
        make_room(sweep.stages, pending.front());
        return false;
    }
    pending.insert(pending.begin(), started.begin(), started.end());
    const Setback setback = std::exchange(setback_, {}).value();
    setback.checkpoint.restore();
    blaming(*setback.leg.stage.step,
            [&] { router_.steps()[setback.leg.stage.index].adapt(setback.leg, setback.fault); });
    return false;
}

/// Returns the route of the first pending tile, which is halved until its textures fit. Returns
/// nothing if there is no tile, or if not even one workgroup of it fits.
std::optional<Route> TiledRun::next_route(const Sweep& sweep, const TileWishes& wishes) {
    std::deque<Rect>& pending = *sweep.pending;
    while (!pending.empty()) {
        Route route = router_.route(sweep.stages, pending.front(), false);
        if (router_.fits(route.needs, wishes)) return route;
        const std::vector<Rect> halves =
            halves_of(pending.front(), route.legs.back().stage.step->workgroup());
        if (halves.empty()) break;
        pending.pop_front();
        pending.insert(pending.begin(), halves.begin(), halves.end());
    }
    return {};
}

/// Uploads a tile's window and records its stages.
runtime::TileResult TiledRun::start_tile(const Sweep& sweep, const Route& route,
                                         PassTextures& textures) {
    ++stats_.tiles;
    const Leg& last = route.legs.back();
    Checkpoint before;
    before.save(*last.stage.step, router_.steps()[last.stage.index].kernel());
    std::optional<Window> image;
    if (route.format != nullptr) {
        image = textures.window(route.slot, *route.format, route.upload, nullptr, route.wraps);
        upload_window(*sweep.source, route.upload, image->texture, image->origin);
    }
    std::vector<TiledStep*> steps;
    std::vector<Window> results;
    for (std::uint32_t number = 1; const Leg& leg : route.legs) {
        TiledStep& step = router_.steps()[leg.stage.index];
        if (std::ranges::count(steps, &step) == 0) steps.emplace_back(&step)->begin_tile();
        results = step.run(leg, number++, image, textures,
                           is_silent_ || sweep.is_trial ? Rect() : last.part);
        image = results[0];
    }
    if (sweep.is_trial) before.restore();

    runtime::TileResult result;
    if (!is_silent_ && !sweep.is_trial)
        result.downloads = router_.steps()[last.stage.index].written_images();
    const Rect place = intersection(last.part, sweep.kept);
    for (std::size_t i = 0; i < sweep.outs.size() && !layout::is_empty(place); ++i) {
        if (sweep.outs[i] == nullptr) continue;
        result.downloads.push_back(
            {runtime::region_holding(results[i].texture, results[i].origin, place), sweep.outs[i],
             place});
    }
    std::vector<Future> reports;
    reports.reserve(steps.size());
    for (const TiledStep* step : steps) reports.push_back(step->end_tile());
    // Only the first fault counts, since later stages worked on wrong pixels.
    result.is_valid = [this, reports, legs = route.legs, before] {
        for (const Future& report : reports) {
            const Fault fault = TiledStep::wait_for_report(report);
            if (fault.leg != 0 && (!setback_ || fault.leg < setback_->fault.leg))
                setback_ = {legs[fault.leg - 1], fault, before};
        }
        return !setback_;
    };
    return result;
}

/// Responds to a workgroup whose textures do not fit, with a shorter sweep or other guesses.
void TiledRun::make_room(Stages stages, const Rect& tile) {
    if (stages.count() > 1) {
        max_stages_ = stages.count() / 2;
        return;
    }
    const Stage stage = job_->stage(stages.first);
    const Int3 window = router_.route(stages, tile, false).needs.longest_sides();
    blaming(*stage.step, [&] {
        if (router_.steps()[stage.index].try_other_guesses()) return;
        if (std::exchange(wishes_.budget, max_budget_) < max_budget_) return;
        throw spirv::Untileable(text::cat(
            "with the ", size_text(window, job_->axes), " pixels that it reads, not even one ",
            "workgroup fits in the memory budget of ", text::byte_count(wishes_.budget),
            " and in textures of ", max_texture_side(*job_), " a side"));
    });
    max_stages_ = INT64_MAX;
}

TileWishes TiledRun::wishes_for(PixelStore* source, const std::vector<PixelStore*>& outs) const {
    TileWishes wishes = wishes_;
    if (source != nullptr) wishes.source_chunks = chunk_size_of(*source);
    if (!outs.empty() && outs[0] != nullptr) wishes.out_chunks = chunk_size_of(*outs[0]);
    return wishes;
}

std::unique_ptr<ScratchStore> TiledRun::scratch_after(std::int64_t stage, const Rect& area) const {
    const layout::Format& format = *job_->format_before(stage + 1);
    return std::make_unique<ScratchStore>(router_.bounds_after(stage), area,
                                          scalar_type(format.scalar),
                                          Shape(job_->axes + 1, format.channels));
}

}  // namespace pumice::image
