#pragma once

// Runs a Job in tiles. router.hpp defines the terms tile, route and sweep, and footprint.hpp the
// terms window, halo and survey.
//
// A tile whose loads leave their window reports that, and is discarded and run again with a larger
// one. One sweep usually does all stages. More are needed if the halo is large compared with the
// tile, or if a shader wraps around the image's edges; the image then waits in a ScratchStore
// between them.
//
// The tiles of a sweep overlap in all stages but its last. So a stage that writes to something
// bound, such as a histogram, always ends a sweep over the whole image, and each of its workgroups
// runs exactly once. The stages up to one of these are called a *segment*.

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "image/stores.hpp"
#include "image/tiling/checkpoint.hpp"
#include "image/tiling/router.hpp"
#include "image/whole_run.hpp"

namespace pumice::image {

class TiledRun {
public:
    /// `area` is the part of the result to compute, which holds the Job's own area. Throws
    /// CannotTile, as `run` does.
    TiledRun(const Job& job, const Rect& area, const Size& tile, std::uint64_t budget,
             std::uint64_t max_budget);

    /// Copies what the shaders accumulate into.
    Checkpoint checkpoint();
    /// Processes one page, or the volume. `image` is null if there is none, and each result goes to
    /// its entry of `outs` unless that is null.
    void run(std::int64_t page, PixelStore* image, const std::vector<PixelStore*>& outs,
             const Progress& progress);
    const ApplyStats& stats() const { return stats_; }
    /// Returns the size of the tiles in the last sweep.
    Int3 last_tile() const { return last_tile_; }

private:
    /// A Sweep is the work of some stages on the tiles that are still to do.
    struct Sweep {
        Stages stages;
        PixelStore* source = nullptr;
        /// The stores for the last stage's results, and the part that they take.
        std::vector<PixelStore*> outs{};
        Rect kept{};
        /// The part that is computed, and the rectangles of it that remain.
        Rect area{};
        std::deque<Rect>* pending = nullptr;
        /// Whether all that the shaders do is to be undone.
        bool is_trial = false;
    };
    /// A tile that has gone wrong, with the accumulators as they were before it.
    struct Setback {
        Leg leg;
        Fault fault;
        Checkpoint checkpoint;
    };

    void run_all_stages(PixelStore* image, const std::vector<PixelStore*>& outs);
    std::int64_t segment_end(std::int64_t first);
    void run_segment(Sweep last);
    bool probe(Stages stages, const Sweep& last, PixelStore* source);
    bool run_sweep(const Sweep& sweep);
    std::optional<Route> next_route(const Sweep& sweep, const TileWishes& wishes);
    runtime::TileResult start_tile(const Sweep& sweep, const Route& route, PassTextures& textures);
    void make_room(Stages stages, const Rect& tile);
    TileWishes wishes_for(PixelStore* source, const std::vector<PixelStore*>& outs) const;
    std::unique_ptr<ScratchStore> scratch_after(std::int64_t stage, const Rect& area) const;

    const Job* job_;
    Rect area_;
    TileWishes wishes_;
    /// The budget to use if not even one workgroup fits in the first.
    std::uint64_t max_budget_;
    Router router_;
    /// Whether each step's halo has been tried on one workgroup.
    std::vector<bool> is_probed_;
    /// The most stages in a sweep, since longer ones have turned out not to fit.
    std::int64_t max_stages_ = INT64_MAX;
    std::int64_t page_ = 0;
    /// Whether the run only serves to find the final halos.
    bool is_silent_ = false;
    std::optional<Setback> setback_;
    Progress progress_;
    ApplyStats stats_;
    Int3 last_tile_;
};

}  // namespace pumice::image
