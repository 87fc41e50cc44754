#include "testfile/parse/buffer_data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::testfile {
namespace {

using text::cat;

/// Returns whether a word can be cut to `item_size` bytes: its other bytes only zero-extend or
/// sign-extend those, or repeat them as in the filler 0xCDCDCDCD.
bool fits(std::uint32_t word, std::size_t item_size) {
    if (item_size == 4) return true;
    const auto bits = static_cast<int>(8 * item_size);
    return word >> bits == 0 || ~word >> (bits - 1) == 0 || word == std::rotl(word, bits);
}

/// Rounds `value` to a float that is at least `low`, and below `high`.
float float_within(double value, double low, double high) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const auto nearest = static_cast<float>(value);
    if (low == high) return nearest;
    if (nearest >= high) return std::nextafter(nearest, -infinity);
    return nearest < low ? std::nextafter(nearest, infinity) : nearest;
}

}  // namespace

std::vector<std::byte> pack_words(const std::vector<std::uint32_t>& words, std::size_t item_size) {
    std::vector<std::byte> bytes(round_up(words.size() * item_size, 4));
    for (std::size_t i = 0; i < words.size(); ++i) {
        std::memcpy(&bytes[i * item_size], &words[i], item_size);
    }
    return bytes;
}

void check_items_fit(const BufferData& data, std::size_t item_size) {
    bool all_fit =
        std::ranges::all_of(data.words, [&](auto word) { return fits(word, item_size); });
    if (data.random && item_size != 4) {
        const double span = item_size == 1 ? 0x1p8 : 0x1p16;
        const auto [count, real, low, high, has_range] = *data.random;
        all_fit = !real && (!has_range || (low >= -span / 2 && high <= span));
    }
    if (all_fit) return;
    throw Error(cat("with a stride of ", item_size, ", each number must be an integer of ",
                    8 * item_size, " bits", item_size == 2 ? ", or a half such as 1.5h." : "."));
}

std::vector<std::uint32_t> random_words(const BufferData::Random& wanted, std::mt19937& generator) {
    const auto [count, real, low, high, has_range] = wanted;
    std::vector<std::uint32_t> words(count);
    for (std::uint32_t& word : words) {
        const double value = low + ((high - low) * static_cast<double>(generator()) * 0x1p-32);
        word = real ? std::bit_cast<std::uint32_t>(float_within(value, low, high))
                    : static_cast<std::uint32_t>(static_cast<std::int64_t>(std::floor(value)));
    }
    return words;
}

}  // namespace pumice::testfile
