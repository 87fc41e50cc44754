#include "image/tiling/tile_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pumice::image {
namespace {

using runtime::max_side;

/// A trip through the host takes about as long as this many passes of a light shader.
constexpr double sweep_cost = 16;
constexpr std::int64_t max_passes_per_sweep = 1024;

std::int64_t down_to(std::int64_t value, std::int64_t step) { return value / step * step; }
std::int64_t up_to(std::int64_t value, std::int64_t step) {
    return down_to(value + step - 1, step);
}

/// How far a pass reaches beyond a tile if `later` more follow it.
Pair margin(const TileGeometry& geometry, std::int64_t later) {
    later = std::min(later, max_side);
    return {later * up_to(geometry.halo.x, geometry.workgroup.x),
            later * up_to(geometry.halo.y, geometry.workgroup.y)};
}

/// The halo of a periodic tile. Its loads are at most half the image away from its middle.
Pair periodic_halo(const TileGeometry& geometry, Pair tile) {
    const auto side = [](std::int64_t halo, std::int64_t length, std::int64_t image) {
        return length >= image ? 0 : std::min(halo, (image / 2) + 1);
    };
    return {side(geometry.halo.x, tile.x, geometry.image.width),
            side(geometry.halo.y, tile.y, geometry.image.height)};
}

Pair texture_for(const TileGeometry& geometry, Pair tile, std::int64_t passes) {
    const Rect& image = geometry.image;
    if (geometry.periodic) {
        const Pair halo = periodic_halo(geometry, {});
        return {tile.x + (2 * halo.x), tile.y + (2 * halo.y)};
    }
    const Rect window = expanded(
        runtime::expanded({0, 0, tile.x, tile.y}, margin(geometry, passes - 1)), geometry.halo);
    return {std::min(window.width, image.width), std::min(window.height, image.height)};
}

}  // namespace

Rect TileGeometry::covered(const Rect& area, std::int64_t later) const {
    const Rect wide = expanded(aligned(area, workgroup), margin(*this, later));
    Rect result = runtime::intersection(wide, image);
    if (periodic && later > 0 && result.width != wide.width)
        result = {0, result.y, image.width, result.height};
    if (periodic && later > 0 && result.height != wide.height)
        result = {result.x, 0, result.width, image.height};
    return result;
}

Rect TileGeometry::reach_base(const Rect& part) const {
    if (!periodic) return part;
    const Rect threads = aligned(part, workgroup);
    return {part.x, part.y, part.width < image.width ? threads.width : part.width,
            part.height < image.height ? threads.height : part.height};
}

Rect TileGeometry::window(const Rect& tile, std::int64_t passes) const {
    if (periodic)
        return expanded(reach_base(tile), periodic_halo(*this, {tile.width, tile.height}));
    return runtime::intersection(expanded(covered(tile, passes - 1), halo), image);
}

Pair TileGeometry::origin(const Rect& window, const TilePlan& plan) const {
    if (periodic) return {window.x, window.y};
    return {std::min(window.x, image.width - plan.texture.x),
            std::min(window.y, image.height - plan.texture.y)};
}

std::optional<TilePlan> TileGeometry::plan(std::int64_t passes, const Rect& area) const {
    if (periodic && passes > 1) return {};
    const Rect whole = aligned(area, workgroup);
    for (Pair tile{std::min(wanted.x, whole.width), std::min(wanted.y, whole.height)};;) {
        const Pair texture = texture_for(*this, tile, passes);
        bool narrower = texture.x > max_texture_side;
        if (!narrower && texture.y <= max_texture_side) {
            if (texture.x * texture.y <= max_texture_area) return TilePlan{passes, tile, texture};
            narrower = tile.y == workgroup.y || (tile.x > tile.y && tile.x > workgroup.x);
        }
        std::int64_t& side = narrower ? tile.x : tile.y;
        const std::int64_t step = narrower ? workgroup.x : workgroup.y;
        if (side == step) return {};
        side = std::max(down_to(side * 7 / 8, step), step);
    }
}

std::optional<TilePlan> TileGeometry::best_plan(std::int64_t passes) const {
    std::optional<TilePlan> best;
    double least = 0;
    for (std::int64_t count = 1; count <= std::min(passes, max_passes_per_sweep); ++count) {
        const std::optional<TilePlan> candidate = plan(count, image);
        if (!candidate) break;
        const auto& [_, tile, texture] = *candidate;
        const auto stored =
            static_cast<double>(std::min(tile.x, image.width) * std::min(tile.y, image.height));
        const double uploaded = static_cast<double>(texture.x * texture.y) / stored;
        const double computed = count == 1 ? 1 : (uploaded + 1) / 2;
        const std::int64_t sweeps = up_to(passes, count) / count;
        const double cost = (static_cast<double>(passes) * computed) +
                            (static_cast<double>(sweeps) * sweep_cost * (uploaded + 1) / 2);
        if (!best || cost < least) {
            best = candidate;
            least = cost;
        }
    }
    return best;
}

std::int64_t usual_tile_area(const DeviceInfo& device) {
    const std::int64_t side = device.kind == DeviceKind::cpu ? 1024 : 4096;
    return side * side;
}

Pair usual_tile(const Rect& area, Pair workgroup, Pair chunks, const DeviceInfo& device) {
    const std::int64_t pixels = usual_tile_area(device);
    const auto square = static_cast<std::int64_t>(std::sqrt(pixels));
    const auto side = [](std::int64_t length, std::int64_t whole, std::int64_t group,
                         std::int64_t chunk) {
        if (length >= whole) return up_to(whole, group);
        const std::int64_t block = std::lcm(group, chunk);
        return block <= 2 * length ? std::max(down_to(length, block), block) : up_to(length, group);
    };
    return {side(pixels / std::min(area.height, square), area.width, workgroup.x, chunks.x),
            side(pixels / std::min(area.width, square), area.height, workgroup.y, chunks.y)};
}

}  // namespace pumice::image
