#include "pumice/numpy/indexing.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/numpy/manipulation.hpp"

namespace pumice::numpy {
namespace {

using Ints = std::vector<int>;

Buffer table() { return Buffer(Array::of(Ints{8, 3, 5, 1, 9, 4}, {2, 3})); }
Ints values_of(const Buffer& x) { return x.read().to_vector<int>(); }

TEST(Indexing, SlicesAreViewsAndElementsAreSnapshots) {
    const Buffer x = table();
    const Buffer element = get_item(x, {0, -1});
    assign(get_item(x, {Ellipsis{}, Slice{.step = -2}}), Array::of(Ints{7, 6}));
    EXPECT_EQ(values_of(x), (Ints{6, 3, 7, 6, 9, 7}));
    EXPECT_EQ(element.read().to<int>(), 5);
    const Slice last{.step = std::numeric_limits<std::int64_t>::min()};
    EXPECT_EQ(values_of(get_item(x, {last, NewAxis{}})), (Ints{6, 9, 7}));
    EXPECT_THROW(get_item(x, {2}), IndexError);
    EXPECT_THROW(get_item(x, {Slice{.step = 0}}), ValueError);
}

TEST(Indexing, ArraysGatherAndScatter) {
    const Buffer x = table();
    set_item(x, {1, Array::of(Ints{2, 0, 2})}, get_item(x, {0}));
    EXPECT_EQ(values_of(x), (Ints{8, 3, 5, 3, 9, 5}));
    EXPECT_EQ(values_of(take(x, Array::of(Ints{-2}), 1)), (Ints{3, 9}));
}

TEST(Manipulation, ViewsAreJoined) {
    const Buffer x = table();
    const std::array parts{reshape(x, {-1, 2}), permute_dims(x)};
    EXPECT_EQ(values_of(concat(parts, 1)), (Ints{8, 3, 8, 1, 5, 1, 3, 9, 9, 4, 5, 4}));
}

}  // namespace
}  // namespace pumice::numpy
