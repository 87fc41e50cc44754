#pragma once

// Rewrites an image shader to run on one tile, while it sees the whole image.
//
// The textures hold a window of the image. Ids, counts and sizes are those of the whole, and the
// window's origin is taken off each coordinate at the last moment. Sampling is spelled out as
// loads, so that wrapping happens at the image's edges and not the window's. Each thread keeps the
// bounds of what it loads in registers, and reports at its end if they pass the halo.
//
// The device must have robust image access: a load outside the image is outside the window too, and
// so gives what it would without tiles.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "spirv/link/program.hpp"
#include "spirv/passes/grid.hpp"

namespace pumice::spirv {

/// The shader cannot work in tiles. The message is the reason alone: "it writes to 'sums'".
class Untileable : public LimitError {
public:
    using LimitError::LimitError;
};

/// What a sampler does.
struct Sampling {
    bool linear = true;
    Wrap wrap = Wrap::clamp;
};

/// Parameters are given by their position in the Program.
struct Tiling {
    /// The images that are only read, and that hold the window.
    std::vector<std::size_t> inputs;
    /// A workgroup may touch only its own pixels of this one.
    std::size_t target = 0;
    /// For samplers and combined textures.
    std::map<std::size_t, Sampling> samplers;
    /// The window goes on past the image's edges with the pixels of the opposite side, and each
    /// load takes the nearest copy of its pixel. This costs more for each load.
    bool periodic = false;
};

/// The parameters that `with_tiling` adds, before `grid_parameter`. Positions are in pixels of the
/// whole image.
///
/// A uniform of int32 pairs: `origin` of the window, `size` of the image, `first` and `last` pixel
/// that the dispatch covers, and the `halo` around those that the inputs hold; and of `pass`, which
/// is not 0.
constexpr std::string_view tile_parameter = "<tile>";
/// A storage buffer that holds a TileReport, zeroed beforehand.
constexpr std::string_view report_parameter = "<report>";

/// What went wrong in the first pass that had a fault. Later passes work on wrong pixels.
struct TileReport {
    std::uint32_t pass = 0;
    /// How far loads went beyond the dispatch, in threads that passed the halo.
    std::uint32_t reach_x = 0, reach_y = 0;
    /// Not 0 if a workgroup touched another's pixels of the target.
    std::uint32_t strayed = 0;
};

/// Throws Untileable for a use of the images that cannot be rewritten.
Program with_tiling(const Program& program, const Tiling& tiling);

}  // namespace pumice::spirv
