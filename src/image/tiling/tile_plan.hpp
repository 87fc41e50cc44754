#pragma once

// Chooses the size of tiles, and how many passes to run on a tile for each upload.
//
// A *tile* is a rectangle of the result. Its *window* is the larger rectangle that must be uploaded
// to compute it, because a shader reads up to a *halo* beyond the pixels that it writes. A *sweep*
// takes every tile through one upload, some passes and one download.
//
// Several passes in one sweep save transfers but enlarge the window: each pass must compute all
// that the next one reads, which is that pass's area plus the halo. Areas are rounded up to whole
// workgroups, and all that a workgroup reads must be right, since its invocations may share what
// they load.

#include <cstdint>
#include <optional>

#include "layout/pixels/rects.hpp"
#include "pumice/device.hpp"

namespace pumice::image {

using layout::Int2;

/// The sizes for one sweep.
struct TilePlan {
    /// How many passes run on a tile between its upload and its download.
    std::int64_t passes = 1;
    Int2 tile;
    /// The size of the textures, which is enough for the window of any tile.
    Int2 texture;
};

/// All that the size of tiles depends on: the image, the shader's footprint and the device's
/// limits.
struct TileGeometry {
    Rect image;
    Int2 workgroup;
    Int2 halo;
    /// Whether windows wrap around the image's edges, as for spirv::Tiling::periodic. A sweep then
    /// has only one pass.
    bool periodic = false;

    /// The tile size to use if the limits below allow it.
    Int2 preferred_tile;
    std::int64_t max_texture_side = 0, max_texture_area = 0;

    /// Returns the pixels that a pass must compute so that `passes_after` more can produce `area`.
    Rect computed_area(const Rect& area, std::int64_t passes_after) const;
    /// Returns the rectangle that the halo surrounds, for a dispatch that computes `part`. In a
    /// periodic image it includes the invocations that lie beyond the edge, since their loads wrap
    /// around too.
    Rect halo_base(const Rect& part) const;
    /// Returns the pixels to upload for `passes` passes over a tile.
    Rect window(const Rect& tile, std::int64_t passes) const;
    /// Returns the pixel that a texture's first texel holds when `window` is uploaded. Unless the
    /// image is periodic, the texture is kept inside it, so that a load outside the image is
    /// outside the texture too.
    Int2 origin(const Rect& window, const TilePlan& plan) const;

    /// Plans a sweep of `passes` passes over `area`, and shrinks the tile until its window fits.
    /// Returns nothing if not even the window of one workgroup does.
    std::optional<TilePlan> plan(std::int64_t passes, const Rect& area) const;
    /// Plans the next sweep, with the number of the remaining `passes` that minimizes the total
    /// work.
    std::optional<TilePlan> best_plan(std::int64_t passes) const;
};

/// Returns a tile size that keeps the device busy, yet finishes soon enough for the progress bar
/// and Ctrl-C. It is a multiple of the workgroup, and if possible of the output's `chunks`.
Int2 default_tile(const Rect& area, Int2 workgroup, Int2 chunks, const DeviceInfo& device);
/// Returns roughly how many pixels a default tile has.
std::int64_t default_tile_area(const DeviceInfo& device);

}  // namespace pumice::image
