#pragma once

// Rewrites an image shader to run on one tile, while it behaves as if it had the whole image.
//
// Each bound texture holds only a *window* of its image, which is 2D or 3D. Invocation ids,
// workgroup counts and size queries are made to give the values of the whole image, and the
// window's origin is subtracted from each coordinate just before an access. Sampling is replaced by
// texel fetches, so that the address mode applies at the image's edges and not at the window's.
//
// Nobody has to declare where a shader reads. Each invocation tracks the bounding box of its loads
// from each input in registers, and at its end adds them to a TileReport if any left its window.
// The host then repeats the tile with larger windows. Given an empty window, the report tells it
// all that the tile reads (image/tiling/tiled_step.hpp).
//
// The device must have robustImageAccess. A load outside the image is outside the window too, and
// so gives what it would without tiles.

#include <array>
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

/// Addressing says how a load's position becomes a texel of the window.
enum class Addressing : std::uint8_t {
    /// The fastest. The texture must lie inside the image, and a load from outside the image counts
    /// as one from the nearest edge.
    direct,
    /// Loads from outside the image are told apart, and are not counted.
    exact,
    /// As `exact`, but the window continues past the image's edges with the pixels of the opposite
    /// side, for shaders that wrap around. Each load takes the copy of its pixel that is nearest to
    /// the window's centre.
    periodic,
};

/// A TiledInput is a read-only image that holds a window.
struct TiledInput {
    std::size_t parameter = 0;
    Addressing addressing = Addressing::direct;
};

/// The options of `with_tiling`. Parameters are given by their position in the Program. Images that
/// are not listed are left as they are.
struct Tiling {
    /// 2 for flat images, and 3 for volumes.
    std::uint32_t axes = 2;
    std::vector<TiledInput> inputs{};
    /// The images that are written. A workgroup may access only the
    /// pixels at its own global ids.
    std::vector<std::size_t> targets{};
    /// The settings of each sampler and combined image sampler that is used with an input.
    std::map<std::size_t, Sampling> samplers{};
};

/// The name of the uniform block that `with_tiling` adds. Its first member is `pass`, the number of
/// the dispatch within a tile, from 1. Then come the WindowFields of each input, and those of each
/// target. They are named "field0", "field1" and so on.
constexpr std::string_view tile_parameter = "<tile>";
/// Each WindowField is a vector of int32, in pixels of the whole image.
enum class WindowField : std::uint8_t {
    /// The pixel that the texture's first texel holds.
    origin,
    /// The size of the whole image.
    size,
    /// The corners of the valid pixels. If there are none, `report_bias` and its negative.
    first,
    last,
    /// Twice the centre, for periodic addressing.
    centre,
};
constexpr std::size_t window_fields = 5;

/// The name of the storage buffer that `with_tiling` adds. The host must zero it before a tile. It
/// holds a TileReport, and then a LoadBounds for each input.
constexpr std::string_view report_parameter = "<report>";

/// The shader's report of the first dispatch in which a tile went wrong. Later ones are left out,
/// since they work on wrong pixels.
struct TileReport {
    /// The `pass` of that dispatch, or 0 if nothing went wrong.
    std::uint32_t pass = 0;
    /// Not 0 if a workgroup accessed pixels of a target that belong to another.
    std::uint32_t foreign_access = 0;
};

/// The bounding box of an input's window, and of all loads of the invocations that went wrong. So
/// that it can grow from zeros by atomic maxima, it holds `report_bias` minus the lowest
/// coordinates, and `report_bias` plus the highest.
struct LoadBounds {
    std::array<std::uint32_t, 3> lowest{}, highest{};
};
constexpr std::int32_t report_bias = 1 << 30;

/// Returns the rewritten program, which has three more parameters: `tile_parameter`,
/// `report_parameter` and `grid_parameter`. Throws Untileable if it uses an image in a way that
/// cannot be rewritten.
Program with_tiling(const Program& program, const Tiling& tiling);

}  // namespace pumice::spirv
