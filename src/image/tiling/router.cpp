#include "image/tiling/router.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "image/tiling/tile_size.hpp"
#include "image/whole_run.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

using layout::extent_of;
using layout::pixel_count;

/// Uploading and downloading a tile takes about as long as this many passes of a light shader.
constexpr double sweep_cost = 16;
constexpr std::int64_t max_stages_per_sweep = 1024;
/// Each survey waits for the device.
constexpr std::int64_t max_surveys_per_sweep = 8;
/// A tile that shrinks its source is made smaller until it reads at most this many default tiles.
constexpr double max_default_tiles_read = 4;

/// Returns a tile of this size in the middle of `area`, which starts at a workgroup's corner.
Rect middle_tile(const Rect& area, Int3 tile, Int3 group) {
    const auto start = [](auto corner, auto length, auto side, auto step) {
        return corner + (std::max<std::int64_t>(length - side, 0) / 2 / step * step);
    };
    const Int3 at = layout::per_axis(start, layout::corner_of(area), extent_of(area), tile, group);
    return layout::intersection({at.x, at.y, tile.x, tile.y, at.z, tile.z}, area);
}

Int3 preferred_tile(const Job& job, const Step& last, const Rect& area, const TileWishes& wishes,
                    Int3 source_size) {
    const Int3 group = last.workgroup();
    const bool strips = job.axes == 2 && wishes.source_chunks.x >= source_size.x;
    Int3 tile = default_tile(area, group, wishes.out_chunks, job.device().info(), strips);
    for (std::size_t axis = 0; !wishes.asked.empty() && axis < job.axes; ++axis) {
        tile[axis] = static_cast<std::int64_t>(std::min<std::uint64_t>(
            wishes.asked[std::min(axis, wishes.asked.size() - 1)], extent_of(area)[axis]));
    }
    return extent_of(layout::aligned(layout::rect_between({}, tile), group));
}

}  // namespace

void blaming(const Step& step, const std::function<void()>& work) {
    try {
        work();
    } catch (const spirv::Untileable& reason) {
        throw CannotTile(text::cat("apply: ", step.kernel.shader().name(),
                                   " cannot be tiled: ", reason.what(), "."));
    }
}

Router::Router(const Job& job, bool binds_whole) : job_(&job) {
    steps_.reserve(job.steps.size());
    for (std::size_t index = 0; index < job.steps.size(); ++index)
        blaming(job.steps[index], [&] { steps_.emplace_back(job, index, binds_whole); });
}

Rect Router::bounds_after(std::int64_t stage) const {
    return layout::rect_between({}, job_->stage(stage).step->size);
}

Route Router::route(Stages stages, const Rect& tile, bool estimate) {
    Route route{.upload = tile};
    for (std::int64_t number = stages.end; number-- > stages.first;) {
        const Stage stage = job_->stage(number);
        const Step& step = *stage.step;
        const Rect needed = route.upload;
        const Leg& leg = route.legs.emplace_back(steps_[stage.index].plan(stage, needed, estimate));
        route.upload = step.in_place() ? leg.part : Rect();
        if (step.reads_source()) route.upload = leg.reads[0].window;
        if (!step.target) route.upload = layout::bounding(route.upload, needed);
        if (stage.source_size() == step.size && !layout::is_empty(needed)) {
            route.overlap *= std::max(
                pixel_count(extent_of(route.upload)) / pixel_count(extent_of(needed)), 1.0);
        }
    }
    std::ranges::reverse(route.legs);

    const Stage& first = route.legs.front().stage;
    const Footprint* footprint = steps_[first.index].source_footprint();
    route.wraps = footprint != nullptr && footprint->is_periodic();
    route.slot = {first.source_size()};
    if (route.wraps)
        route.slot = {first.source_size(), first.index, first.step->source.value_or(0)};
    route.format = job_->format_before(stages.first);
    if (route.format == nullptr && job_->image.store) route.format = &first.step->input;
    if (!first.step->source) route.format = nullptr;

    Slot slot = route.slot;
    const layout::Format* format = route.format != nullptr ? route.format : &first.step->input;
    if (first.step->source) route.needs.add(slot, *format, extent_of(route.upload));
    for (const Leg& leg : route.legs) {
        route.needs.add_stage(leg.stage, slot, *format, extent_of(leg.part));
        steps_[leg.stage.index].add_needs(leg, route.needs);
        if (!leg.stage.step->target) continue;
        slot = {leg.stage.step->size};
        format = &leg.stage.step->target->format;
    }
    return route;
}

bool Router::fits(const TextureNeeds& needs, const TileWishes& wishes) const {
    return needs.fits(max_texture_side(*job_), static_cast<double>(wishes.budget));
}

std::optional<SweepPlan> Router::plan(Stages stages, const Rect& area, const TileWishes& wishes) {
    const Step& last = *job_->stage(stages.end - 1).step;
    const Int3 group = last.workgroup();
    const Rect grid =
        layout::intersection(layout::aligned(area, group), bounds_after(stages.end - 1));
    const double most_texels = max_default_tiles_read * default_tile_pixels(job_->device().info());
    const Int3 source_size = job_->stage(stages.first).source_size();
    const bool resizes = source_size != last.size;
    for (Int3 tile = preferred_tile(*job_, last, grid, wishes, source_size);;) {
        Route typical = route(stages, middle_tile(grid, tile, group), true);
        // The axis to shorten is one whose textures are too long, or else the longest.
        const Int3 sides = typical.needs.longest_sides();
        const auto urgency = [&](std::size_t axis) {
            return std::tuple(tile[axis] > group[axis], sides[axis] > max_texture_side(*job_),
                              tile[axis]);
        };
        const std::size_t axis =
            std::ranges::max({std::size_t{2}, std::size_t{1}, std::size_t{0}}, {}, urgency);
        const bool can_shrink = tile[axis] > group[axis];
        const bool is_wasteful = can_shrink && resizes && wishes.asked.empty() &&
                                 typical.needs.most_texels() > most_texels;
        if (!is_wasteful && fits(typical.needs, wishes))
            return SweepPlan{stages, tile, std::move(typical)};
        if (!can_shrink) return {};
        tile[axis] = shortened(tile[axis], group[axis], wishes.out_chunks[axis]);
    }
}

std::int64_t Router::longest_sweep(Stages stages) const {
    bool reports = false;
    std::int64_t surveys = 0;
    std::int64_t count = 0;
    for (; count < std::min(stages.count(), max_stages_per_sweep); ++count) {
        const TiledStep& step = steps_[job_->stage(stages.first + count).index];
        const Footprint* footprint = step.source_footprint();
        // Only an upload can wrap around. After a stage that moves pixels, the tiles' parts of
        // earlier stages no longer cover each workgroup once, as reports need.
        const bool wraps = footprint != nullptr && footprint->is_periodic();
        const bool moves = footprint == nullptr
                               ? !job_->stage(stages.first + count).step->in_place()
                               : footprint->survey() != Footprint::Survey::none;
        surveys += step.surveys() ? 1 : 0;
        if (count > 0 && (wraps || (moves && reports) || surveys > max_surveys_per_sweep)) break;
        reports |= step.reports();
    }
    return count;
}

std::int64_t Router::best_count(Stages stages, std::int64_t most, const TileWishes& wishes) {
    const std::int64_t longest = std::min(longest_sweep(stages), most);
    std::int64_t best = 1;
    double least_cost = 0;
    for (std::int64_t count = 1; longest > 1; count = std::min(count + 1 + (count / 8), longest)) {
        const std::int64_t end = stages.first + count;
        const auto candidate = plan({stages.first, end}, bounds_after(end - 1), wishes);
        if (!candidate) break;
        // Costs are for each pixel of the result, in units of one pass over it.
        const double middle = (candidate->typical.overlap + 1) / 2;
        const std::int64_t sweeps = (stages.count() + count - 1) / count;
        const double cost = (static_cast<double>(stages.count()) * (count == 1 ? 1 : middle)) +
                            (static_cast<double>(sweeps) * sweep_cost * middle);
        if (count == 1 || cost < least_cost) {
            best = count;
            least_cost = cost;
        }
        if (count == longest) break;
    }
    return best;
}

Rect Router::source_area(Stages stages, Rect area, bool estimate) {
    std::size_t steps_without_change = 0;
    for (std::int64_t end = stages.end; end > stages.first;) {
        const Stage stage = job_->stage(end - 1);
        const Step& step = *stage.step;
        const Footprint* footprint = steps_[stage.index].source_footprint();
        const bool is_surveyed =
            footprint != nullptr && footprint->survey() != Footprint::Survey::none;
        const bool is_one_pass = estimate && is_surveyed;
        const std::int64_t passes = is_one_pass ? 1 : std::min(stage.pass + 1, end - stages.first);
        end -= passes;
        const Int3 size = job_->stage(end).source_size();
        const Rect before = area;
        if (is_one_pass) {
            area = steps_[stage.index].plan(stage, area, true).reads[0].window;
        } else if (is_surveyed || step.has_own_size) {
            area = layout::rect_between({}, size);
        } else if (!layout::is_empty(area)) {
            const Footprint in_place(true, {}, step.axes);
            area = (footprint != nullptr ? *footprint : in_place)
                       .grown(area, passes, {area, step.workgroup(), step.size, size});
        }
        // Once a whole round changes nothing, neither do the earlier ones.
        steps_without_change = area == before && !is_one_pass ? steps_without_change + 1 : 0;
        if (steps_without_change > job_->steps.size())
            end -= (end - stages.first) / job_->stages_per_round * job_->stages_per_round;
    }
    return area;
}

}  // namespace pumice::image
