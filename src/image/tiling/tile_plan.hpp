#pragma once

// The geometry of several passes over a tile.
//
// A dispatch covers whole workgroups, and all that they read must be right, since a thread may hand
// what it reads to its neighbours. So each pass covers the next one's pixels and a halo around
// them, rounded up to workgroups.

#include <cstdint>
#include <optional>

#include "image/stores.hpp"

namespace pumice::image {

struct TilePlan {
    /// For each upload.
    std::int64_t passes = 1;
    Pair tile;
    /// Holds the window of any tile.
    Pair texture;
};

struct TileGeometry {
    Rect image;
    Pair workgroup;
    Pair halo;
    /// See runtime::TiledTextures. A tile then gets one pass for each upload.
    bool periodic = false;

    /// The tile to use if there is room for it.
    Pair wanted;
    std::int64_t max_texture_side = 0, max_texture_area = 0;

    /// What a pass must cover if `later` more are to follow and give `area`.
    Rect covered(const Rect& area, std::int64_t later) const;
    /// What the reach of a dispatch over `part` is measured from. Its surplus threads beyond the
    /// image's edge wrap around like any others, so a periodic one takes them in.
    Rect reach_base(const Rect& part) const;
    /// What the first of `passes` passes over a tile reads.
    Rect window(const Rect& tile, std::int64_t passes) const;
    /// Where a texture of the plan lies when it holds a window. Unless the geometry is periodic it
    /// lies in the image, so that what is outside the image is outside the texture.
    Pair origin(const Rect& window, const TilePlan& plan) const;

    /// For tiles of `area`. Nothing if not even one workgroup has room for its window.
    std::optional<TilePlan> plan(std::int64_t passes, const Rect& area) const;
    /// The plan for the next sweep, with as many of `passes` as makes the least work in all.
    std::optional<TilePlan> best_plan(std::int64_t passes) const;
};

/// A tile that keeps a device busy, and is quick enough for progress and Ctrl-C. It is made of
/// whole workgroups, and if possible of whole `chunks` of the output.
Pair usual_tile(const Rect& area, Pair workgroup, Pair chunks, const DeviceInfo& device);
/// About how many pixels that has.
std::int64_t usual_tile_area(const DeviceInfo& device);

}  // namespace pumice::image
