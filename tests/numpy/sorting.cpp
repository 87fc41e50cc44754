#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "pumice/numpy.hpp"

namespace pumice::numpy {
namespace {

using Integers = std::vector<std::int64_t>;

Integers integers_of(const Buffer& x) { return x.read().to_vector<std::int64_t>(); }

TEST(Sorting, SortsScansAndCounts) {
    if (!is_supported(Scalar::i64)) GTEST_SKIP() << "positions and counts are int64";
    const Buffer x(std::vector{3.F, 0.F, 3.F, 1.F});
    EXPECT_EQ(integers_of(argsort(x, {.descending = true})), (Integers{0, 2, 3, 1}));
    EXPECT_EQ(integers_of(searchsorted(sort(x), 3, {.side = Side::right})), Integers{4});
    EXPECT_EQ(integers_of(nonzero(x).at(0)), (Integers{0, 2, 3}));
    EXPECT_EQ(integers_of(unique_counts(x).counts.value_or(x)), (Integers{1, 1, 2}));
    EXPECT_EQ(integers_of(histogram(x, {.bins = 2}).values), (Integers{2, 2}));
    EXPECT_EQ(cumulative_sum(x, {.include_initial = true}).read().to_vector<float>(),
              (std::vector{0.F, 3.F, 3.F, 6.F, 7.F}));
}

}  // namespace
}  // namespace pumice::numpy
