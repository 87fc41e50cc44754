#include "runtime/resources/tile_streaming.hpp"

#include <cstddef>
#include <optional>
#include <utility>

#include "layout/pixels/pixels.hpp"
#include "runtime/resources/texture_transfer.hpp"
#include "support/interrupt.hpp"

namespace pumice::runtime {
namespace {

/// A tile whose copies to staging memory have been recorded, one for each download.
struct StartedTile {
    TileResult result;
    std::vector<vulkan::Snapshot> snapshots{};
};

/// Waits for a download and converts it into its store, in place if that lies in memory.
void store(const Download& download, const vulkan::Snapshot& snapshot) {
    PixelStore& out = *download.out;
    const std::optional<Array> memory = out.memory();
    const Array pixels =
        memory ? ArrayStore(*memory).read(download.place)
               : Array::empty(out.dtype(), layout::shape_of_part(out.shape(), download.place));
    const TextureState& texture = state_of(download.pixels);
    finish_download(snapshot, *texture.format,
                    layout::with_channels(pixels, coordinate_count(texture.dimension), "out"),
                    "The result");
    if (!memory) out.write(download.place, pixels);
}

}  // namespace

Texture region_holding(const Texture& texture, layout::Int3 origin, const Rect& part) {
    const Rect texels = layout::relative_to(part, origin);
    Size corner, extent;
    for (std::size_t axis = 0; axis < coordinate_count(texture.dimension()); ++axis) {
        corner.push_back(layout::corner_of(texels)[axis]);
        extent.push_back(layout::extent_of(texels)[axis]);
    }
    return texture.region(corner, extent);
}

bool stream_tiles(const std::function<std::optional<TileResult>()>& start_next,
                  const std::function<void()>& stored) {
    std::optional<StartedTile> previous;
    do {
        std::optional<StartedTile> current;
        if (std::optional<TileResult> result = start_next()) {
            current.emplace(std::move(*result));
            for (const Download& download : current->result.downloads)
                current->snapshots.push_back(start_download(state_of(download.pixels)));
        }
        if (previous) {
            const auto& [result, snapshots] = *previous;
            if (result.is_valid && !result.is_valid()) return false;
            for (std::size_t i = 0; i < snapshots.size(); ++i)
                store(result.downloads[i], snapshots[i]);
            if (stored) stored();
            check_interrupt();
        }
        previous = std::move(current);
    } while (previous);
    return true;
}

}  // namespace pumice::runtime
