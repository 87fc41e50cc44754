#pragma once

// Chooses the size of tiles, and how many stages to run on a tile for each upload.
//
// A *tile* is a rectangle of a stage's result; in a volume it is a brick. Its *route* lists what
// each stage before must compute for it, back to the window that must be uploaded. A *sweep* takes
// every tile through one upload, some stages and one download.
//
// Several stages in one sweep save transfers but enlarge the window: each must compute all that the
// next one reads, which is that stage's part plus its halo. Parts are rounded up to whole
// workgroups, and all that a workgroup reads must be right, since its invocations may share what
// they load.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "image/tiling/tiled_step.hpp"

namespace pumice::image {

/// The error for a step that cannot run in tiles. Its message is a sentence that names the shader.
class CannotTile : public LimitError {
public:
    using LimitError::LimitError;
};

/// Calls `work`, and turns a spirv::Untileable into a CannotTile for this step.
void blaming(const Step& step, const std::function<void()>& work);

/// The stages of a Job from `first` up to, but not including, `end`.
struct Stages {
    std::int64_t count() const { return end - first; }

    std::int64_t first = 0, end = 0;
};

struct Route {
    /// One Leg for each stage, in the order in which they run.
    std::vector<Leg> legs;
    /// The pixels of the first stage's source that are uploaded, with their Slot and their format.
    /// There is no format if the stage has no image to read.
    Rect upload;
    Slot slot;
    const layout::Format* format = nullptr;
    /// Whether those pixels wrap around the image's edges.
    bool wraps = false;
    TextureNeeds needs;
    /// How many times more pixels are uploaded because of halos.
    double overlap = 1;
};

/// The sizes for one sweep.
struct SweepPlan {
    Stages stages;
    Int3 tile;
    /// The Route of a typical tile.
    Route typical;
};

/// What the size of tiles depends on, beside the shaders.
struct TileWishes {
    /// The user's `tile` option.
    Size asked;
    std::uint64_t budget = 0;
    /// The blocks in which the sweep's source and its output are stored.
    Int3 source_chunks{1, 1, 1}, out_chunks{1, 1, 1};
};

/// A Router plans the tiles of a Job, by the guesses that its TiledSteps hold at the moment.
class Router {
public:
    /// `binds_whole` is as for a TiledStep.
    Router(const Job& job, bool binds_whole);

    std::vector<TiledStep>& steps() { return steps_; }
    /// Returns the rectangle of a stage's result.
    Rect bounds_after(std::int64_t stage) const;

    /// An `estimate` is quicker, and may miss what a warp reads.
    Route route(Stages stages, const Rect& tile, bool estimate);
    bool fits(const TextureNeeds& needs, const TileWishes& wishes) const;

    /// Plans a sweep over `area`, and shrinks the tile until its textures fit. Returns nothing if
    /// not even those of one workgroup do.
    std::optional<SweepPlan> plan(Stages stages, const Rect& area, const TileWishes& wishes);
    /// Returns how many of these stages, and no more than `most`, the next sweep should take to
    /// minimize the total work.
    std::int64_t best_count(Stages stages, std::int64_t most, const TileWishes& wishes);

    /// Returns a part of the first stage's source that is enough for any tiles of `area`. With
    /// `estimate` it is found by surveys, where it would otherwise be the whole source.
    Rect source_area(Stages stages, Rect area, bool estimate = false);

private:
    /// Returns how many of these stages can share a sweep.
    std::int64_t longest_sweep(Stages stages) const;

    const Job* job_;
    std::vector<TiledStep> steps_;
};

}  // namespace pumice::image
