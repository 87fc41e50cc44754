// Reductions and products through the C++ API.

#include "pumice/numpy/products.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "pumice/error.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/statistics.hpp"

namespace pumice::numpy {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

Buffer matrix() { return reshape(Buffer(std::vector<float>{1, 5, 3, -2, 0, 8}), {2, 3}); }

std::vector<float> values_of(const Buffer& x) { return x.read().to_vector<float>(); }

TEST(Statistics, ReducesAlongAxes) {
    const Buffer x = matrix();
    EXPECT_THAT(values_of(sum(x, {.axis = 0})), ElementsAre(-1, 5, 11));
    EXPECT_THAT(values_of(var(x, {.axis = -1, .correction = 1})),
                ElementsAre(FloatEq(4), FloatEq(28)));
    EXPECT_THAT(max(x, {.axis = 1, .keepdims = true}).shape(), ElementsAre(2, 1));
    EXPECT_TRUE(mean(x).is_scalar());
    EXPECT_THROW(min(x, {.dtype = Scalar::f32}), TypeError);
}

TEST(Products, AgreeWithEachOther) {
    const Buffer x = matrix();
    const Buffer gram = matmul(x, matrix_transpose(x));
    EXPECT_THAT(values_of(gram), ElementsAre(35, 22, 22, 68));
    EXPECT_TRUE(array_equal(gram, einsum("ik,jk", {x, x})));
    EXPECT_TRUE(allclose(trace(gram), tensordot(x, x)));
    EXPECT_THROW(dot(x, x), ValueError);
}

}  // namespace
}  // namespace pumice::numpy
