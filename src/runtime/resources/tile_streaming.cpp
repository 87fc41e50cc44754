#include "runtime/resources/tile_streaming.hpp"

#include <cstdint>
#include <optional>
#include <utility>

#include "layout/pixels/pixels.hpp"
#include "runtime/resources/texture_transfer.hpp"
#include "support/interrupt.hpp"

namespace pumice::runtime {
namespace {

/// A tile whose copy to staging memory has been recorded.
struct Download {
    vulkan::Snapshot snapshot;
    TileResult result;
};

/// Waits for a tile and converts it into `out`, in place if that lies in memory.
void store(const Download& download, PixelStore& out) {
    const Rect& place = download.result.place;
    const std::optional<Array> memory = out.memory();
    Shape shape = out.shape();
    shape[0] = place.height;
    shape[1] = place.width;
    const Array pixels =
        memory ? ArrayStore(*memory).read(place) : Array::empty(out.dtype(), shape);
    finish_download(download.snapshot, *state_of(download.result.pixels).format,
                    layout::with_channels(pixels, 2, "out"), "The result");
    if (!memory) out.write(place, pixels);
}

}  // namespace

Texture region_holding(const Texture& texture, layout::Int2 origin, const Rect& part) {
    return texture.region(
        {static_cast<std::uint64_t>(part.x - origin.x),
         static_cast<std::uint64_t>(part.y - origin.y)},
        {static_cast<std::uint64_t>(part.width), static_cast<std::uint64_t>(part.height)});
}

std::size_t stream_tiles(std::span<const Rect> tiles,
                         const std::function<TileResult(const Rect&)>& start, PixelStore& out,
                         const std::function<void(double)>& progress) {
    std::optional<Download> previous;
    for (std::size_t index = 0; index <= tiles.size(); ++index) {
        std::optional<Download> current;
        if (index < tiles.size()) {
            TileResult result = start(tiles[index]);
            current.emplace(start_download(state_of(result.pixels)), std::move(result));
        }
        if (previous) {
            if (previous->result.is_valid && !previous->result.is_valid()) return index - 1;
            store(*previous, out);
            check_interrupt();
            if (progress) progress(static_cast<double>(index) / static_cast<double>(tiles.size()));
        }
        previous = std::move(current);
    }
    return tiles.size();
}

}  // namespace pumice::runtime
