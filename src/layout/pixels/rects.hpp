#pragma once

// Rectangles of pixels, for cutting images into tiles.

#include <cstdint>
#include <string_view>
#include <vector>

#include "pumice/pixel_store.hpp"

namespace pumice::layout {

/// A 2D offset or extent, in pixels.
struct Int2 {
    std::int64_t x = 0, y = 0;

    bool operator==(const Int2&) const = default;
};

/// The longest side of an image, chosen so that shaders can add and double coordinates in 32 bits.
constexpr std::int64_t max_image_side = std::int64_t{1} << 28;

/// Returns the rectangle of all pixels in `store`. Throws an error about `name` if its shape or
/// type is not that of an image, or if it is too large.
Rect bounds_of(const PixelStore& store, std::string_view name);

/// Returns `rect` in coordinates that start at `origin`.
Rect relative_to(const Rect& rect, Int2 origin);
/// Returns `rect` with `margin` added on all four sides.
Rect expanded(const Rect& rect, Int2 margin);
/// Returns the pixels that lie in both rectangles. If there are none, the width or height is 0.
Rect intersection(const Rect& a, const Rect& b);
/// Rounds `rect` outwards to a grid of cells of this size. No coordinate may be negative.
Rect aligned(const Rect& rect, Int2 cell);
/// Cuts `area` into tiles of at most this size, row after row.
std::vector<Rect> tiles_of(const Rect& area, Int2 size);

}  // namespace pumice::layout
