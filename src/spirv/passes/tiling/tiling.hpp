#pragma once

// Rewrites an image shader to run on one tile, while it behaves as if it had the whole image.
//
// The bound textures hold only a *window* of the image: the tile, and a margin around it called the
// *halo*. Invocation ids, workgroup counts and size queries are made to give the values of the
// whole image, and the window's origin is subtracted from each coordinate just before an access.
// Sampling is replaced by texel fetches, so that the address mode applies at the image's edges and
// not at the window's.
//
// Nobody has to declare how far a shader reads. Each invocation tracks the bounding box of its
// loads in registers, and at its end writes a TileReport if they went beyond the halo. The host
// then repeats the tile with a larger halo (image/tiling/tiled_run.cpp).
//
// The device must have robustImageAccess. A load outside the image is outside the window too, and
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

/// The error for a shader that cannot run in tiles. Its message is only the reason, such as "it
/// writes to 'sums'", which the caller puts in a sentence.
class Untileable : public LimitError {
public:
    using LimitError::LimitError;
};

/// The filter and address mode of a sampler, which the pass compiles into the shader.
struct Sampling {
    bool linear = true;
    Wrap wrap = Wrap::clamp;
    /// Whether the code must make the border transparent black itself. Without robustImageAccess2,
    /// a load outside an RGBA image may give an alpha of 1.
    bool clears_border = false;
};

/// The options of `with_tiling`. Parameters are given by their position in the Program.
struct Tiling {
    /// The read-only images that hold a window. Other images are left as they are.
    std::vector<std::size_t> inputs;
    /// The image that is written. A workgroup may access only the pixels at its own global ids.
    std::size_t target = 0;
    /// The settings of each sampler and combined image sampler that is used with an input.
    std::map<std::size_t, Sampling> samplers;
    /// Whether the window continues past the image's edges with the pixels of the opposite side,
    /// for shaders that wrap around. Each load then takes the nearest copy of its pixel, which is
    /// slower.
    bool periodic = false;
};

/// The name of the uniform block that `with_tiling` adds. Its members are in pixels of the whole
/// image, and all but `pass` are vectors of two int32:
///   origin       The pixel that the first texel of each texture holds.
///   size         The size of the whole image.
///   first, last  The corners of the rectangle that the dispatch computes.
///   halo         How far beyond that rectangle the inputs hold valid pixels.
///   pass         The number of the pass, from 1.
constexpr std::string_view tile_parameter = "<tile>";
/// The name of the storage buffer that `with_tiling` adds. It holds a TileReport, which the host
/// must zero before a tile.
constexpr std::string_view report_parameter = "<report>";

/// The shader's report of the first pass in which a tile went wrong. Later passes are left out,
/// since they work on wrong pixels.
struct TileReport {
    /// The number of that pass, or 0 if nothing went wrong.
    std::uint32_t pass = 0;
    /// How far beyond the computed rectangle the loads that missed the halo went, in pixels.
    std::uint32_t reach_x = 0, reach_y = 0;
    /// Not 0 if a workgroup accessed pixels of the target that belong to another.
    std::uint32_t foreign_access = 0;
};

/// Returns the rewritten program, which has three more parameters: `tile_parameter`,
/// `report_parameter` and `grid_parameter`. Throws Untileable if it uses an image in a way that
/// cannot be rewritten.
Program with_tiling(const Program& program, const Tiling& tiling);

}  // namespace pumice::spirv
