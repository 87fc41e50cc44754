#pragma once

// Turns the numbers of a buffer input into its bytes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

namespace pumice::testfile {

/// BufferData holds the options of `ubuffer(...)` or `cbuffer(...)` that decide its bytes.
struct BufferData {
    std::vector<std::uint32_t> words;
    std::uint64_t stride = 0, count = 1;

    struct Random {
        std::uint64_t count = 0;
        bool real = false;
        double low = 0, high = 0;
        bool has_range = false;
    };
    /// A request for random words in place of `words`. They are generated only once the buffer is
    /// known to be within the size limit.
    std::optional<Random> random;
};

/// Packs the low `item_size` bytes of each word, and pads the result to a multiple of 4 bytes.
std::vector<std::byte> pack_words(const std::vector<std::uint32_t>& words, std::size_t item_size);

/// Throws an Error if packing the data as items of `item_size` bytes would change a number.
void check_items_fit(const BufferData& data, std::size_t item_size);

std::vector<std::uint32_t> random_words(const BufferData::Random& wanted, std::mt19937& generator);

}  // namespace pumice::testfile
