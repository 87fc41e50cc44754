#pragma once

// What a plan is made of: strided copies between host memory and packed bytes, which can be run on
// any range of the packed bytes.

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

struct Loop {
    std::uint64_t count = 1;
    std::uint64_t packed_stride = 0;
    std::int64_t host_stride = 0;

    bool operator==(const Loop&) const = default;
};

/// Nested loops around a unit: one scalar to convert, or bytes to copy as they are.
struct Move {
    std::uint64_t offset = 0;
    std::byte* host = nullptr;
    /// Packed bytes of the unit.
    std::uint64_t unit = 0;
    Conversion conversion;
    /// Outermost first, in the order of the packed bytes.
    std::vector<Loop> loops;

    /// Where the last unit ends.
    std::uint64_t end() const;
    /// Whether the units follow each other with no gap, and are moved in long runs.
    bool dense() const;
};

/// Orders each move's loops, and joins whatever is contiguous on both sides: loops with each other,
/// loops with their unit, and neighbouring members.
void merge(std::vector<Move>& moves);

/// An integer that does not fit: its offset in the packed bytes, and what to say of it.
struct Misfit {
    std::uint64_t offset;
    std::string problem;
};

/// Looks through all the host values of a move whose conversion narrows.
std::optional<Misfit> find_misfit(const Move& move);

/// Stores the part of the move that lies in `out`, the packed bytes from `offset` on.
void pack(const Move& move, std::uint64_t offset, std::span<std::byte> out);

/// Is given part of a scalar that starts at `start`, and gives all of it once it has seen all.
using JoinScalar = std::function<std::optional<std::array<std::byte, 8>>(
    const Move& move, std::uint64_t start, std::uint64_t skipped, std::span<const std::byte> part)>;

/// The reverse of `pack`. Stops at the first misfit.
std::optional<Misfit> unpack(const Move& move, std::uint64_t offset, std::span<const std::byte> in,
                             const JoinScalar& join);

/// Calls `body(begin, end, moves)` for each block of a range, with the moves that may touch it.
void for_each_block(
    std::span<const Move> moves, std::uint64_t begin, std::uint64_t end,
    const std::function<void(std::uint64_t, std::uint64_t, std::span<const Move* const>)>& body);

}  // namespace pumice::layout
