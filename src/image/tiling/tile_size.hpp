#pragma once

// The sizes of tiles, before the device's limits are taken into account.

#include "layout/pixels/rects.hpp"
#include "pumice/device.hpp"

namespace pumice::image {

using layout::Int3;

/// Returns roughly how many pixels a default tile has.
double default_tile_pixels(const DeviceInfo& device);

/// Returns a tile size that keeps the device busy, yet finishes soon enough for the progress bar
/// and Ctrl-C. It is a multiple of the workgroup, and if possible of the output's `chunks`. If the
/// input is stored in `strips` as wide as the image, the tile is wide too, so that a row of tiles
/// needs few of them.
Int3 default_tile(const Rect& area, Int3 workgroup, Int3 chunks, const DeviceInfo& device,
                  bool strips = false);

/// Returns a side that is about an eighth shorter. It is a multiple of `group`, and if possible of
/// `chunk`.
std::int64_t shortened(std::int64_t side, std::int64_t group, std::int64_t chunk);

}  // namespace pumice::image
