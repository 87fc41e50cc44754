#include "image/tiling/tile_size.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace pumice::image {
namespace {

/// How many times wider than a square a tile of strips is.
constexpr double strip_widening = 4;

std::int64_t floor_to_multiple(std::int64_t value, std::int64_t step) {
    return std::max(value / step * step, step);
}

}  // namespace

double default_tile_pixels(const DeviceInfo& device) {
    const double side = device.kind == DeviceKind::cpu ? 1024 : 4096;
    return side * side;
}

Int3 default_tile(const Rect& area, Int3 workgroup, Int3 chunks, const DeviceInfo& device,
                  bool strips) {
    const Int3 whole = layout::extent_of(area);
    // The shortest axes come first, and leave what they cannot use to the others.
    std::array<std::size_t, 3> order{2, 0, 1};
    if (!strips) std::ranges::stable_sort(order, {}, [&](std::size_t axis) { return whole[axis]; });
    double pixels = default_tile_pixels(device);
    double axes_left = order.size();
    Int3 tile;
    for (const std::size_t axis : order) {
        const double share = std::pow(pixels, 1 / axes_left--);
        const std::int64_t length =
            std::llround(share * (strips && axis == 0 ? strip_widening : 1));
        const std::int64_t group = workgroup[axis], block = std::lcm(group, chunks[axis]);
        tile[axis] = length < whole[axis] && block <= 2 * length
                         ? floor_to_multiple(length, block)
                         : floor_to_multiple(std::min(length, whole[axis]) + group - 1, group);
        pixels = std::max(pixels / static_cast<double>(tile[axis]), 1.0);
    }
    return tile;
}

std::int64_t shortened(std::int64_t side, std::int64_t group, std::int64_t chunk) {
    const std::int64_t block = std::lcm(group, chunk);
    return floor_to_multiple(side * 7 / 8, side > block ? block : group);
}

}  // namespace pumice::image
