#pragma once

// The fast way to pack a long array of small elements: each 16 packed bytes are gathered from the
// host in a register and stored once, padding included. That keeps pace with memory, where moving
// one member at a time does not.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "layout/packing/moves.hpp"

namespace pumice::layout {

class Shuffle {
public:
    /// Nothing unless the moves step through one array together and only rearrange its bytes, and
    /// the processor can shuffle.
    static std::optional<Shuffle> of(std::span<const Move> moves);

    struct Range {
        std::uint64_t begin, end;
    };
    /// The part of a range of the packed bytes that `run` can make. It may be empty.
    Range within(std::uint64_t begin, std::uint64_t end) const;
    void run(Range range, std::byte* out) const;

    static constexpr std::size_t width = 16;
    static constexpr std::size_t most_loads = 4;

    /// How to make 16 packed bytes.
    struct alignas(width) Lane {
        /// For each load, the loaded byte that each packed byte takes, or -1.
        std::array<std::array<std::int8_t, width>, most_loads> picks;
        /// The greatest value of each byte: 1 for a boolean.
        std::array<std::uint8_t, width> ceiling;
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
