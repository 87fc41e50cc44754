#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "pumice/graph.hpp"
#include "pumice/numpy.hpp"

namespace pumice::numpy::random {
namespace {

using Words = std::vector<std::uint32_t>;

Buffer words(const Generator& generator, std::uint64_t count) {
    return generator.integers(0, UINT32_MAX,
                              {.size = Shape{count}, .dtype = Scalar::u32, .endpoint = true});
}

TEST(Random, ReplaysContinueTheSequence) {
    const Generator recorded = default_rng(7);
    const Buffer drawn = zeros({5}, {.dtype = Scalar::u32});
    const Graph graph = record([&] { assign(drawn, words(recorded, 5)); });
    graph.replay(3);
    const Words expected = words(default_rng(7), 15).read().to_vector<std::uint32_t>();
    EXPECT_EQ(drawn.read().to_vector<std::uint32_t>(),
              Words(expected.begin() + 10, expected.end()));
}

TEST(Random, AShuffleKeepsTheItems) {
    Words items(100);
    std::iota(items.begin(), items.end(), 0);
    const Buffer buffer(items);
    default_rng().shuffle(buffer);
    const Words shuffled = buffer.read().to_vector<std::uint32_t>();
    EXPECT_NE(shuffled, items);
    EXPECT_TRUE(std::ranges::is_permutation(shuffled, items));
}

}  // namespace
}  // namespace pumice::numpy::random
