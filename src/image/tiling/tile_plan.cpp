#include "image/tiling/tile_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pumice::image {
namespace {

using layout::max_image_side;

/// Uploading and downloading a tile takes about as long as this many passes of a light shader.
constexpr double sweep_cost = 16;
constexpr std::int64_t max_passes_per_sweep = 1024;

std::int64_t floor_to_multiple(std::int64_t value, std::int64_t step) {
    return value / step * step;
}
std::int64_t ceil_to_multiple(std::int64_t value, std::int64_t step) {
    return floor_to_multiple(value + step - 1, step);
}

/// Returns how far beyond a tile a pass must compute if `passes_after` more follow it.
Int2 margin(const TileGeometry& geometry, std::int64_t passes_after) {
    passes_after = std::min(passes_after, max_image_side);
    return {passes_after * ceil_to_multiple(geometry.halo.x, geometry.workgroup.x),
            passes_after * ceil_to_multiple(geometry.halo.y, geometry.workgroup.y)};
}

/// Returns the halo of a periodic tile. Each load takes the nearest copy of its pixel, so none is
/// more than half the image away from the tile's centre.
Int2 periodic_halo(const TileGeometry& geometry, Int2 tile) {
    const auto side = [](std::int64_t halo, std::int64_t length, std::int64_t image) {
        return length >= image ? 0 : std::min(halo, (image / 2) + 1);
    };
    return {side(geometry.halo.x, tile.x, geometry.image.width),
            side(geometry.halo.y, tile.y, geometry.image.height)};
}

Int2 texture_size_for(const TileGeometry& geometry, Int2 tile, std::int64_t passes) {
    const Rect& image = geometry.image;
    if (geometry.periodic) {
        const Int2 halo = periodic_halo(geometry, {});
        return {tile.x + (2 * halo.x), tile.y + (2 * halo.y)};
    }
    const Rect window = expanded(
        layout::expanded({0, 0, tile.x, tile.y}, margin(geometry, passes - 1)), geometry.halo);
    return {std::min(window.width, image.width), std::min(window.height, image.height)};
}

}  // namespace

Rect TileGeometry::computed_area(const Rect& area, std::int64_t passes_after) const {
    const Rect wide = expanded(aligned(area, workgroup), margin(*this, passes_after));
    Rect result = layout::intersection(wide, image);
    if (periodic && passes_after > 0 && result.width != wide.width)
        result = {0, result.y, image.width, result.height};
    if (periodic && passes_after > 0 && result.height != wide.height)
        result = {result.x, 0, result.width, image.height};
    return result;
}

Rect TileGeometry::halo_base(const Rect& part) const {
    if (!periodic) return part;
    const Rect threads = aligned(part, workgroup);
    return {part.x, part.y, part.width < image.width ? threads.width : part.width,
            part.height < image.height ? threads.height : part.height};
}

Rect TileGeometry::window(const Rect& tile, std::int64_t passes) const {
    if (periodic) return expanded(halo_base(tile), periodic_halo(*this, {tile.width, tile.height}));
    return layout::intersection(expanded(computed_area(tile, passes - 1), halo), image);
}

Int2 TileGeometry::origin(const Rect& window, const TilePlan& plan) const {
    if (periodic) return {window.x, window.y};
    return {std::min(window.x, image.width - plan.texture.x),
            std::min(window.y, image.height - plan.texture.y)};
}

std::optional<TilePlan> TileGeometry::plan(std::int64_t passes, const Rect& area) const {
    if (periodic && passes > 1) return {};
    const Rect whole = aligned(area, workgroup);
    Int2 tile{std::min(preferred_tile.x, whole.width), std::min(preferred_tile.y, whole.height)};
    for (;;) {
        const Int2 texture = texture_size_for(*this, tile, passes);
        bool narrower = texture.x > max_texture_side;
        if (!narrower && texture.y <= max_texture_side) {
            if (texture.x * texture.y <= max_texture_area) return TilePlan{passes, tile, texture};
            narrower = tile.y == workgroup.y || (tile.x > tile.y && tile.x > workgroup.x);
        }
        std::int64_t& side = narrower ? tile.x : tile.y;
        const std::int64_t step = narrower ? workgroup.x : workgroup.y;
        if (side == step) return {};
        side = std::max(floor_to_multiple(side * 7 / 8, step), step);
    }
}

std::optional<TilePlan> TileGeometry::best_plan(std::int64_t passes) const {
    std::optional<TilePlan> best;
    double least_cost = 0;
    for (std::int64_t count = 1; count <= std::min(passes, max_passes_per_sweep); ++count) {
        const std::optional<TilePlan> candidate = plan(count, image);
        if (!candidate) break;
        const auto& [_, tile, texture] = *candidate;
        // Costs are for each pixel of the result, in units of one pass over it.
        const auto stored =
            static_cast<double>(std::min(tile.x, image.width) * std::min(tile.y, image.height));
        const double uploaded = static_cast<double>(texture.x * texture.y) / stored;
        const double computed = count == 1 ? 1 : (uploaded + 1) / 2;
        const std::int64_t sweeps = ceil_to_multiple(passes, count) / count;
        const double cost = (static_cast<double>(passes) * computed) +
                            (static_cast<double>(sweeps) * sweep_cost * (uploaded + 1) / 2);
        if (!best || cost < least_cost) {
            best = candidate;
            least_cost = cost;
        }
    }
    return best;
}

std::int64_t default_tile_area(const DeviceInfo& device) {
    const std::int64_t side = device.kind == DeviceKind::cpu ? 1024 : 4096;
    return side * side;
}

Int2 default_tile(const Rect& area, Int2 workgroup, Int2 chunks, const DeviceInfo& device) {
    const std::int64_t pixels = default_tile_area(device);
    const auto square = static_cast<std::int64_t>(std::sqrt(pixels));
    const auto side = [](std::int64_t length, std::int64_t whole, std::int64_t group,
                         std::int64_t chunk) {
        if (length >= whole) return ceil_to_multiple(whole, group);
        const std::int64_t block = std::lcm(group, chunk);
        return block <= 2 * length ? std::max(floor_to_multiple(length, block), block)
                                   : ceil_to_multiple(length, group);
    };
    return {side(pixels / std::min(area.height, square), area.width, workgroup.x, chunks.x),
            side(pixels / std::min(area.width, square), area.height, workgroup.y, chunks.y)};
}

}  // namespace pumice::image
