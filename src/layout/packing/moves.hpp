#pragma once

// Moves are the instructions of a packing plan (see packing.hpp). A Move is a strided copy between
// host memory and the packed bytes, which are the data in the device's layout.
//
// For example, packing an (n, 3) float32 array into `array<vec3f>` takes one Move: a unit of 12
// bytes, in a loop of n iterations that advances 12 bytes on the host and 16 in the packed bytes.
// An array of structs takes a Move for each member, and `merge` joins those that are adjacent. A
// Move can be clipped to any range of the packed bytes, even one that cuts through a unit.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "layout/packing/conversion.hpp"

namespace pumice::layout {

/// Plans work through this many packed bytes at a time, so that every member of a struct is moved
/// while the struct is in the first-level cache.
inline constexpr std::uint64_t block_size = 8 << 10;

/// A Loop is one level of a Move's iteration, with its stride in bytes on each side.
struct Loop {
    std::uint64_t count = 1;
    std::uint64_t packed_stride = 0;
    std::int64_t host_stride = 0;

    bool operator==(const Loop&) const = default;
};

/// A Move copies a unit at each iteration of some nested loops. The unit is either one scalar to
/// convert, or a run of bytes to copy unchanged.
struct Move {
    /// Where the first unit lies: `offset` in the packed bytes, and `host` in host memory.
    std::uint64_t offset = 0;
    std::byte* host = nullptr;
    /// The size of the unit in the packed bytes.
    std::uint64_t unit = 0;
    Conversion conversion;
    /// The loops, outermost first, which is in order of decreasing packed stride.
    std::vector<Loop> loops;

    /// Returns the offset in the packed bytes at which the last unit ends.
    std::uint64_t end() const;
    /// Returns whether the units fill the packed bytes with no gaps, and are moved in long runs.
    bool dense() const;
};

/// Simplifies `moves`. It sorts each move's loops, and joins whatever is contiguous on both sides:
/// a loop with the next loop, the innermost loop with its unit, and the moves of adjacent members.
void merge(std::vector<Move>& moves);

/// An OutOfRange reports an integer that is out of range for its target type: its offset in the
/// packed bytes, and the error text.
struct OutOfRange {
    std::uint64_t offset;
    std::string problem;
};

/// Checks all the host values of a move whose conversion narrows, and returns the first one that is
/// out of range.
std::optional<OutOfRange> find_out_of_range(const Move& move);

/// Packs the part of `move` that falls in `out`, which holds the packed bytes from `offset` on.
void pack(const Move& move, std::uint64_t offset, std::span<std::byte> out);

/// A JoinScalar reassembles a scalar that is split between two ranges of the packed bytes. It gets
/// `part`, which begins `skipped` bytes into the scalar at offset `start`, and returns the whole
/// scalar once it has seen every byte.
using JoinScalar = std::function<std::optional<std::array<std::byte, 8>>(
    const Move& move, std::uint64_t start, std::uint64_t skipped, std::span<const std::byte> part)>;

/// A Baseline gives the bits that a move's floats had on the device before a shader ran, so that
/// unpacking can pass over those that still have them.
struct Baseline {
    /// The conversion that packed the host's values.
    Conversion packing;
    /// Whether `mark_unwritten` has replaced the packed values.
    bool marked = false;
};

/// Sets each float of `move` that falls in `out`, the packed bytes from `offset` on, to a NaN that
/// no arithmetic produces. The floats must have 16 or 32 bits.
void mark_unwritten(const Move& move, std::uint64_t offset, std::span<std::byte> out);

/// Copies the part of `move` that falls in `in`, the packed bytes from `offset` on, to the host,
/// except for values that equal the `baseline`. Stops at the first integer that is out of range,
/// and returns it.
std::optional<OutOfRange> unpack(const Move& move, std::uint64_t offset,
                                 std::span<const std::byte> in, const JoinScalar& join,
                                 const std::optional<Baseline>& baseline = {});

/// Cuts a range of the packed bytes at multiples of `block_size`, and calls
/// `body(begin, end, moves)` for each block, with the moves that may touch it.
void for_each_block(
    std::span<const Move> moves, std::uint64_t begin, std::uint64_t end,
    const std::function<void(std::uint64_t, std::uint64_t, std::span<const Move* const>)>& body);

}  // namespace pumice::layout
