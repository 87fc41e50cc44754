#pragma once

// Streams an image through the device in tiles, whatever is done to them there.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "pumice/pixel_store.hpp"
#include "pumice/texture.hpp"
#include "runtime/resources/pictures.hpp"

namespace pumice::runtime {

/// No side of an image is longer, so that shaders can add and double coordinates in 32 bits.
constexpr std::int64_t max_side = std::int64_t{1} << 28;

/// The whole of a store. A BindingError that calls it `name` unless it is an image.
Rect bounds_of(const PixelStore& store, std::string_view name);

/// `rect` as it lies in something whose corner is at `origin`.
Rect relative(const Rect& rect, Pair origin);
Rect expanded(const Rect& rect, Pair margin);
Rect intersection(const Rect& a, const Rect& b);
/// The smallest rectangle of whole cells that holds `rect`, which has no negative coordinate.
Rect aligned(const Rect& rect, Pair cell);
/// `area` cut into tiles of at most this size, row after row.
std::vector<Rect> tiles_of(const Rect& area, Pair size);

/// The part of a texture that holds `part` of the image, where its first texel holds `origin`.
Texture part_of(const Texture& texture, Pair origin, const Rect& part);

/// Copies `window` of the image to such a texture. Beyond the image's edges, by at most its size,
/// the window holds the pixels of the opposite side.
void upload_window(PixelStore& image, const Rect& window, const Texture& texture, Pair origin);

/// The work on one tile, once it has been given to the device.
struct TileResult {
    /// What is to be stored, and where. The next tile's work may use the texture again.
    Texture pixels;
    Rect place;
    /// If set, it is asked before storing whether the pixels are right. It may wait for the device.
    std::function<bool()> accepted{};
};

/// Calls `start` for each tile, to upload it and record its work, and stores the results in order.
/// The host prepares one tile and stores another while the device works. Returns how many tiles
/// were stored before the first that was not accepted. After each, it checks for Ctrl-C and tells
/// `progress` the share that is done.
std::size_t stream_tiles(std::span<const Rect> tiles,
                         const std::function<TileResult(const Rect&)>& start, PixelStore& out,
                         const std::function<void(double done)>& progress = {});

}  // namespace pumice::runtime
