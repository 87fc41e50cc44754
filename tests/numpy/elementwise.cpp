#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/numpy.hpp"

namespace pumice {
namespace {

using testing::ElementsAre;

TEST(Elementwise, OperatorsBroadcastAndKeepTheTypeOfTheArrays) {
    const Buffer row = numpy::arange(1, 4, 1, {.dtype = Scalar::f32});
    const Buffer result = (2.0 * numpy::eye(2, 3, 1, {.dtype = Scalar::f32})) - (row / 2);
    EXPECT_EQ(result.dtype()->scalar, Scalar::f32);
    EXPECT_THAT(result.read().to_vector<float>(), ElementsAre(-0.5, 1, -1.5, -0.5, -1, 0.5));
}

TEST(Elementwise, EqualityComparesElementsUnlessBuffersAreTakenAsResources) {
    const Buffer a(std::vector<std::int32_t>{4, 5, 6}), b(std::vector<std::int32_t>{4, 0, 6});
    EXPECT_THAT(numpy::where(a == b, a, -1).read().to_vector<int>(), ElementsAre(4, -1, 6));
    EXPECT_FALSE(static_cast<const Resource&>(a) == static_cast<const Resource&>(b));
}

TEST(Elementwise, CompoundAssignmentWritesThroughViews) {
    Buffer x(std::vector<std::int32_t>{1, 2, 3});
    const Buffer alias = x;
    x *= 10;
    x.slice(1, 2) += x.slice(0, 2);
    EXPECT_THAT(alias.read().to_vector<int>(), ElementsAre(10, 30, 50));
    EXPECT_THROW(x += 0.5F * numpy::astype(x, Scalar::f32), TypeError);
    EXPECT_THROW(x + (std::int64_t{1} << 40), OverflowError);
}

}  // namespace
}  // namespace pumice
