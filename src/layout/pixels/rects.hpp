#pragma once

// Rectangles of pixels, for cutting images into tiles and volumes into bricks. The rectangles of a
// flat image have a depth of 1.

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "pumice/pixel_store.hpp"

namespace pumice::layout {

/// An offset or an extent, in pixels.
struct Int3 {
    std::int64_t x = 0, y = 0, z = 0;

    std::int64_t& operator[](std::size_t axis) { return *std::array{&x, &y, &z}[axis]; }
    std::int64_t operator[](std::size_t axis) const { return std::array{x, y, z}[axis]; }
    auto operator<=>(const Int3&) const = default;
};

/// Calls `function` with the x of each argument, then with their y and their z.
template <class Function, class... Vectors>
Int3 per_axis(const Function& function, const Vectors&... vectors) {
    return {function(vectors.x...), function(vectors.y...), function(vectors.z...)};
}

/// The longest side of an image, chosen so that shaders can add and double coordinates in 32 bits.
constexpr std::int64_t max_image_side = std::int64_t{1} << 28;

inline Int3 corner_of(const Rect& rect) { return {rect.x, rect.y, rect.z}; }
inline Int3 extent_of(const Rect& rect) { return {rect.width, rect.height, rect.depth}; }
/// Returns the corner opposite to the first, which lies just outside the rectangle.
inline Int3 end_of(const Rect& rect) {
    return {rect.x + rect.width, rect.y + rect.height, rect.z + rect.depth};
}
/// Returns the rectangle from `corner` up to `end`. It is empty unless `end` lies beyond `corner`.
Rect rect_between(Int3 corner, Int3 end);
inline bool is_empty(const Rect& rect) {
    return rect.width == 0 || rect.height == 0 || rect.depth == 0;
}
/// Returns the number of pixels as a double, since that of a volume may not fit in 64 bits.
inline double pixel_count(Int3 extent) {
    return static_cast<double>(extent.x) * static_cast<double>(extent.y) *
           static_cast<double>(extent.z);
}

/// Returns whether a PixelStore of this shape is a stack of pages, frames or slices.
inline bool is_stack(const Shape& shape) { return shape.size() == 4; }
/// Returns the shape of the array that holds `part` of a store of this shape.
Shape shape_of_part(Shape shape, const Rect& part);
/// Returns the rectangle of all pixels in `store`. Throws an error about `name` if its shape or
/// type is not that of an image or a stack, or if it is too large.
Rect bounds_of(const PixelStore& store, std::string_view name);

/// Returns `rect` in coordinates that start at `origin`.
Rect relative_to(const Rect& rect, Int3 origin);
/// Returns `rect` with `margin` added on all sides.
Rect expanded(const Rect& rect, Int3 margin);
/// Returns the pixels that lie in both rectangles.
Rect intersection(const Rect& a, const Rect& b);
/// Returns the smallest rectangle that holds the pixels of both.
Rect bounding(const Rect& a, const Rect& b);
/// Returns whether all pixels of `inner` lie in `outer`.
inline bool contains(const Rect& outer, const Rect& inner) {
    return is_empty(inner) || intersection(outer, inner) == inner;
}
/// Rounds `rect` outwards to a grid of cells of this size. No coordinate may be negative.
Rect aligned(const Rect& rect, Int3 cell);
/// Cuts `area` into tiles of at most this size, row after row. A depth of 0 counts as 1.
std::vector<Rect> tiles_of(const Rect& area, Int3 size);

}  // namespace pumice::layout
