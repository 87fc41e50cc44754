#include "layout/pixels/rects.hpp"

#include <algorithm>
#include <functional>

#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

std::int64_t least(std::int64_t a, std::int64_t b) { return std::min(a, b); }
std::int64_t most(std::int64_t a, std::int64_t b) { return std::max(a, b); }

}  // namespace

Rect rect_between(Int3 corner, Int3 end) {
    const Int3 extent = per_axis(std::minus(), per_axis(most, corner, end), corner);
    return {corner.x, corner.y, extent.x, extent.y, corner.z, extent.z};
}

Shape shape_of_part(Shape shape, const Rect& part) {
    const std::size_t rows = is_stack(shape) ? 1 : 0;
    shape[0] = part.depth;
    shape[rows] = part.height;
    shape[rows + 1] = part.width;
    return shape;
}

Rect bounds_of(const PixelStore& store, std::string_view name) {
    const Shape shape = store.shape();
    const std::size_t axes = is_stack(shape) ? 3 : 2;
    with_channels({.element = store.dtype(),
                   .shape = shape,
                   .strides = std::vector<std::int64_t>(shape.size())},
                  axes, name);
    Int3 extent{1, 1, 1};
    for (std::size_t axis = 0; axis < axes; ++axis) {
        const std::uint64_t side = shape[axes - 1 - axis];
        if (side > max_image_side) {
            throw LimitError(text::cat(name, " has a side of ", side, ", but a side is at most ",
                                       max_image_side, " pixels long."));
        }
        extent[axis] = static_cast<std::int64_t>(side);
    }
    return rect_between({}, extent);
}

Rect relative_to(const Rect& rect, Int3 origin) {
    return rect_between(per_axis(std::minus(), corner_of(rect), origin),
                        per_axis(std::minus(), end_of(rect), origin));
}

Rect expanded(const Rect& rect, Int3 margin) {
    return rect_between(per_axis(std::minus(), corner_of(rect), margin),
                        per_axis(std::plus(), end_of(rect), margin));
}

Rect intersection(const Rect& a, const Rect& b) {
    return rect_between(per_axis(most, corner_of(a), corner_of(b)),
                        per_axis(least, end_of(a), end_of(b)));
}

Rect bounding(const Rect& a, const Rect& b) {
    if (is_empty(a) || is_empty(b)) return is_empty(a) ? b : a;
    return rect_between(per_axis(least, corner_of(a), corner_of(b)),
                        per_axis(most, end_of(a), end_of(b)));
}

Rect aligned(const Rect& rect, Int3 cell) {
    const auto down = [](std::int64_t at, std::int64_t step) { return at / step * step; };
    const auto up = [&](std::int64_t at, std::int64_t step) { return down(at + step - 1, step); };
    return rect_between(per_axis(down, corner_of(rect), cell), per_axis(up, end_of(rect), cell));
}

std::vector<Rect> tiles_of(const Rect& area, Int3 size) {
    std::vector<Rect> tiles;
    const Int3 end = end_of(area);
    size.z = most(size.z, 1);
    for (std::int64_t z = area.z; z < end.z; z += size.z) {
        for (std::int64_t y = area.y; y < end.y; y += size.y) {
            for (std::int64_t x = area.x; x < end.x; x += size.x)
                tiles.push_back(intersection({x, y, size.x, size.y, z, size.z}, area));
        }
    }
    return tiles;
}

}  // namespace pumice::layout
