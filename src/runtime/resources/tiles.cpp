#include "runtime/resources/tiles.hpp"

#include <algorithm>
#include <optional>

#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/checked.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace pumice {

Array ArrayStore::read(const Rect& part) {
    return layout::cropped(layout::cropped(array_, 0, part.y, part.height), 1, part.x, part.width);
}

void ArrayStore::write(const Rect& part, const Array& pixels) { pixels.copy_to(read(part)); }

namespace runtime {
namespace {

/// A tile on its way to the host.
struct Download {
    vulkan::Snapshot snapshot;
    TileResult result;
};

void store(const Download& download, PixelStore& out) {
    const Rect& place = download.result.place;
    const std::optional<Array> memory = out.memory();
    Shape shape = out.shape();
    shape[0] = place.height;
    shape[1] = place.width;
    const Array pixels =
        memory ? ArrayStore(*memory).read(place) : Array::empty(out.dtype(), shape);
    unpack(download.snapshot, *state_of(download.result.pixels).format,
           with_channels(pixels, "out"), "The result");
    if (!memory) out.write(place, pixels);
}

}  // namespace

Rect bounds_of(const PixelStore& store, std::string_view name) {
    const Shape shape = store.shape();
    with_channels({.element = store.dtype(),
                   .shape = shape,
                   .strides = std::vector<std::int64_t>(shape.size())},
                  name);
    if (std::max(shape[0], shape[1]) > max_side) {
        throw LimitError(text::cat(name, " is ", shape[1], "x", shape[0],
                                   ", but a side is at most ", max_side, " pixels long."));
    }
    return {0, 0, static_cast<std::int64_t>(shape[1]), static_cast<std::int64_t>(shape[0])};
}

Rect relative(const Rect& rect, Pair origin) {
    return {rect.x - origin.x, rect.y - origin.y, rect.width, rect.height};
}

Rect expanded(const Rect& rect, Pair margin) {
    return {rect.x - margin.x, rect.y - margin.y, rect.width + (2 * margin.x),
            rect.height + (2 * margin.y)};
}

Rect intersection(const Rect& a, const Rect& b) {
    const std::int64_t x = std::max(a.x, b.x);
    const std::int64_t y = std::max(a.y, b.y);
    return {x, y, std::max(std::min(a.x + a.width, b.x + b.width), x) - x,
            std::max(std::min(a.y + a.height, b.y + b.height), y) - y};
}

Rect aligned(const Rect& rect, Pair cell) {
    const std::int64_t x = rect.x / cell.x * cell.x;
    const std::int64_t y = rect.y / cell.y * cell.y;
    return {x, y, static_cast<std::int64_t>(round_up(rect.x + rect.width - x, cell.x)),
            static_cast<std::int64_t>(round_up(rect.y + rect.height - y, cell.y))};
}

std::vector<Rect> tiles_of(const Rect& area, Pair size) {
    std::vector<Rect> tiles;
    for (std::int64_t y = 0; y < area.height; y += size.y) {
        for (std::int64_t x = 0; x < area.width; x += size.x) {
            tiles.push_back(intersection({area.x + x, area.y + y, size.x, size.y}, area));
        }
    }
    return tiles;
}

Texture part_of(const Texture& texture, Pair origin, const Rect& part) {
    return texture.region(
        {static_cast<std::uint64_t>(part.x - origin.x),
         static_cast<std::uint64_t>(part.y - origin.y)},
        {static_cast<std::uint64_t>(part.width), static_cast<std::uint64_t>(part.height)});
}

void upload_window(PixelStore& image, const Rect& window, const Texture& texture, Pair origin) {
    // As for an array that is bound, a format of two channels takes the first two.
    TextureState plain = state_of(texture);
    plain.grey = false;
    const Texture target = handle(std::move(plain));
    const Rect bounds = bounds_of(image, "The image");
    for (const std::int64_t y : {-bounds.height, std::int64_t{0}, bounds.height}) {
        for (const std::int64_t x : {-bounds.width, std::int64_t{0}, bounds.width}) {
            const Rect part = intersection(window, {x, y, bounds.width, bounds.height});
            if (part.width == 0 || part.height == 0) continue;
            part_of(target, origin, part).write(image.read(relative(part, {x, y})));
        }
    }
}

std::size_t stream_tiles(std::span<const Rect> tiles,
                         const std::function<TileResult(const Rect&)>& start, PixelStore& out,
                         const std::function<void(double)>& progress) {
    std::optional<Download> earlier;
    for (std::size_t index = 0; index <= tiles.size(); ++index) {
        std::optional<Download> later;
        if (index < tiles.size()) {
            TileResult result = start(tiles[index]);
            later.emplace(snapshot(state_of(result.pixels)), std::move(result));
        }
        if (earlier) {
            if (earlier->result.accepted && !earlier->result.accepted()) return index - 1;
            store(*earlier, out);
            check_interrupt();
            if (progress) progress(static_cast<double>(index) / static_cast<double>(tiles.size()));
        }
        earlier = std::move(later);
    }
    return tiles.size();
}

}  // namespace runtime
}  // namespace pumice
