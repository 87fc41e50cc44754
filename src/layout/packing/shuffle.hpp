#pragma once

// A SIMD fast path for packing a long array of small elements, such as vec3 values or structs.
//
// Running such an array's Moves one member at a time is slower than memory. But if the Moves only
// rearrange bytes, the packed bytes follow a short pattern that repeats. A Shuffle works out that
// pattern once. It then builds each 16 packed bytes, padding included, in a register from a few
// loads and byte shuffles (SSSE3's pshufb, NEON's tbl), and stores them once. The ordinary Moves
// pack whatever is left at the ends.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "layout/packing/moves.hpp"

namespace pumice::layout {

/// A Shuffle is the repeating byte pattern of a plan's Moves.
class Shuffle {
public:
    /// Returns the Shuffle for `moves`, or nothing unless they step together through one long
    /// array, they only rearrange its bytes, and the processor has the shuffle instruction.
    static std::optional<Shuffle> of(std::span<const Move> moves);

    struct Range {
        std::uint64_t begin, end;
    };
    /// Returns the part of a range of the packed bytes that `run` can produce, which is a whole
    /// number of repeats of the pattern. It may be empty.
    Range within(std::uint64_t begin, std::uint64_t end) const;
    /// Writes the packed bytes of `range`, which `within` returned, to `out`.
    void run(Range range, std::byte* out) const;

    static constexpr std::size_t width = 16;
    static constexpr std::size_t most_loads = 4;

    /// A Lane is the recipe for 16 packed bytes: up to `most_loads` loads of 16 host bytes, each
    /// shuffled and then ORed together.
    struct alignas(width) Lane {
        /// For each load, the index of the loaded byte that each packed byte takes, or -1 for none.
        std::array<std::array<std::int8_t, width>, most_loads> selection;
        /// The value that each byte is clamped to: 1 for a boolean, and otherwise 255.
        std::array<std::uint8_t, width> ceiling;
        /// The offset of each load from the host address of the current repeat.
        std::array<std::int32_t, most_loads> offsets;
    };

private:
    /// The pattern repeats every `lanes_.size() * width` packed bytes.
    std::vector<Lane> lanes_;
    std::size_t loads_ = 1;
    std::uint64_t offset_ = 0, repeats_ = 0;
    const std::byte* host_ = nullptr;
    std::int64_t host_stride_ = 0;
};

}  // namespace pumice::layout
