#include "layout/pixels/rects.hpp"

#include <algorithm>

#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::layout {

Rect bounds_of(const PixelStore& store, std::string_view name) {
    const Shape shape = store.shape();
    with_channels({.element = store.dtype(),
                   .shape = shape,
                   .strides = std::vector<std::int64_t>(shape.size())},
                  2, name);
    if (std::max(shape[0], shape[1]) > max_image_side) {
        throw LimitError(text::cat(name, " is ", shape[1], "x", shape[0],
                                   ", but a side is at most ", max_image_side, " pixels long."));
    }
    return {0, 0, static_cast<std::int64_t>(shape[1]), static_cast<std::int64_t>(shape[0])};
}

Rect relative_to(const Rect& rect, Int2 origin) {
    return {rect.x - origin.x, rect.y - origin.y, rect.width, rect.height};
}

Rect expanded(const Rect& rect, Int2 margin) {
    return {rect.x - margin.x, rect.y - margin.y, rect.width + (2 * margin.x),
            rect.height + (2 * margin.y)};
}

Rect intersection(const Rect& a, const Rect& b) {
    const std::int64_t x = std::max(a.x, b.x);
    const std::int64_t y = std::max(a.y, b.y);
    return {x, y, std::max(std::min(a.x + a.width, b.x + b.width), x) - x,
            std::max(std::min(a.y + a.height, b.y + b.height), y) - y};
}

Rect aligned(const Rect& rect, Int2 cell) {
    const std::int64_t x = rect.x / cell.x * cell.x;
    const std::int64_t y = rect.y / cell.y * cell.y;
    return {x, y, static_cast<std::int64_t>(round_up(rect.x + rect.width - x, cell.x)),
            static_cast<std::int64_t>(round_up(rect.y + rect.height - y, cell.y))};
}

std::vector<Rect> tiles_of(const Rect& area, Int2 size) {
    std::vector<Rect> tiles;
    for (std::int64_t y = 0; y < area.height; y += size.y) {
        for (std::int64_t x = 0; x < area.width; x += size.x) {
            tiles.push_back(intersection({area.x + x, area.y + y, size.x, size.y}, area));
        }
    }
    return tiles;
}

}  // namespace pumice::layout
