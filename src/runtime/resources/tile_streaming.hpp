#pragma once

// Streams an image through the device in tiles, for `apply` and for ops on images that are too
// large for one texture. The caller uploads each tile and records its work. This file downloads the
// results, one tile behind, so that the host and the device are busy at the same time.

#include <cstddef>
#include <functional>
#include <span>

#include "layout/pixels/rects.hpp"
#include "pumice/pixel_store.hpp"
#include "pumice/texture.hpp"

namespace pumice::runtime {

/// Returns the region of `texture` that holds `part` of a larger image, given that its first texel
/// holds the pixel at `origin`.
Texture region_holding(const Texture& texture, layout::Int2 origin, const Rect& part);

/// The result of one tile, whose work has been recorded but may not have run yet.
struct TileResult {
    /// The region to download. The next tile's work may overwrite it.
    Texture pixels;
    /// Where those pixels go in the output.
    Rect place;
    /// If set, this is called before the pixels are stored, and returns whether they are right. It
    /// may wait for the device.
    std::function<bool()> is_valid{};
};

/// Calls `start` for each tile, to upload it and record its work, and stores the results in `out`
/// in order. Stops at the first result that is not valid, and returns how many were stored. After
/// each tile it checks for Ctrl-C, and calls `progress` with the fraction that is done.
std::size_t stream_tiles(std::span<const Rect> tiles,
                         const std::function<TileResult(const Rect&)>& start, PixelStore& out,
                         const std::function<void(double done)>& progress = {});

}  // namespace pumice::runtime
