#pragma once

// Streams an image through the device in tiles, for `apply` and for ops on images that are too
// large for one texture. The caller uploads each tile and records its work. This file downloads the
// results, one tile behind, so that the host and the device are busy at the same time.

#include <functional>
#include <optional>
#include <vector>

#include "layout/pixels/rects.hpp"
#include "pumice/pixel_store.hpp"
#include "pumice/texture.hpp"

namespace pumice::runtime {

/// Returns the region of `texture` that holds `part` of a larger image, given that its first texel
/// holds the pixel at `origin`.
Texture region_holding(const Texture& texture, layout::Int3 origin, const Rect& part);

/// A Download is a region of a texture that is to be stored at `place` in `out`.
struct Download {
    /// The next tile's work may overwrite these texels.
    Texture pixels;
    PixelStore* out = nullptr;
    Rect place;
};

/// The results of one tile, whose work has been recorded but may not have run yet.
struct TileResult {
    std::vector<Download> downloads;
    /// If set, this is called before the pixels are stored, and returns whether they are right. It
    /// may wait for the device.
    std::function<bool()> is_valid{};
};

/// Calls `start_next` to upload each tile and record its work, until it returns nothing, and stores
/// the results in order. Stops at the first result that is not valid, and then returns false. After
/// storing a tile it calls `stored`, and checks for Ctrl-C.
bool stream_tiles(const std::function<std::optional<TileResult>()>& start_next,
                  const std::function<void()>& stored = {});

}  // namespace pumice::runtime
