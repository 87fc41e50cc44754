// What C++ variables receive from a shader, and how long a kernel refers to them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"

namespace pumice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Kernel kernel_of(const std::string& declarations, const std::string& body) {
    return Kernel(Shader(declarations +
                         "@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: "
                         "vec3u) {" +
                         body + "}"));
}

/// Adds each element of `terms` to `total.sum`, and keeps the running sums in `total.sums`.
Kernel summing() {
    return kernel_of(
        "struct Total { sum: u32, sums: array<u32> }"
        "@group(0) @binding(0) var<storage> terms: array<u32>;"
        "@group(0) @binding(1) var<storage, read_write> total: Total;",
        "for (var i = 0u; i < arrayLength(&terms); i++) {"
        "  total.sum += terms[i]; total.sums[i] = total.sum; }");
}

auto refuses(const char* words) { return ThrowsMessage<BindingError>(HasSubstr(words)); }

TEST(Results, ContainersInARecordReceiveThemAndItsNumbersKeepState) {
    const Words terms = random_words(2);
    const std::uint32_t both = terms[0] + terms[1];
    Words sums(2);
    const Kernel kernel = summing();
    kernel.set({{"terms", terms}, {"total", Record{{"sum", 5}, {"sums", sums}}}});
    kernel.dispatch(1);
    EXPECT_THAT(sums, ElementsAre(5 + terms[0], 5 + both));
    kernel.dispatch(1);
    EXPECT_THAT(sums, ElementsAre(5 + both + terms[0], 5 + (2 * both)));
}

TEST(Results, RowsInAListReceiveThemAndKeepWhatWasLeftAlone) {
    std::array<double, 2> first{0.1, 1.5}, second{1e300, -3};
    kernel_of("@group(0) @binding(0) var<storage, read_write> rows: array<vec2f>;",
              "rows[id.x].y *= 2;")
        .run(2, {{"rows", List{first, second}}});
    EXPECT_THAT(first, ElementsAre(0.1, 3));
    EXPECT_THAT(second, ElementsAre(1e300, -6));
}

TEST(Results, AConstContainerInARecordIsRefusedIfItChanges) {
    const Words terms = random_words(2), sums(2);
    EXPECT_THAT(
        [&] {
            summing().run(1, {{"terms", terms}, {"total", Record{{"sum", 0}, {"sums", sums}}}});
        },
        refuses("read-only"));
}

TEST(Results, AVariableOfOneNumberIsRefusedWithTwoRemedies) {
    const Words terms = random_words(1);
    Words sums(1);
    std::uint32_t sum = 7;
    const Kernel kernel = summing();
    kernel.set({{"terms", terms}, {"total.sums", sums}});
    EXPECT_THAT([&] { kernel.run(1, {{"total.sum", sum}}); }, refuses("std::span(&variable, 1)"));
    EXPECT_THAT([&] { kernel.set("total.sum", sum); }, refuses("'total.sum'"));
    EXPECT_THAT([&] { kernel.set("total", Record{{"sum", sum}, {"sums", sums}}); },
                refuses("'total.sum'"));
    Record grown;  // Growing moves its items.
    grown.emplace_back("total.sum", sum);
    grown.emplace_back("terms", terms);
    EXPECT_THAT([&] { kernel.run(1, grown); }, refuses("'total.sum'"));

    kernel.run(1, {{"total.sum", std::as_const(sum)}});
    EXPECT_EQ(sums[0], 7 + terms[0]);
    kernel.run(1, {{"total.sum", std::span(&sum, 1)}});
    EXPECT_EQ(sum, 7 + terms[0]);
}

TEST(Results, RunViewsAVariableOnlyUntilItReturns) {
    Words terms = random_words(2), sums(2);
    const Kernel kernel = summing();
    const Record total{{"sum", 0}, {"sums", sums}};
    kernel.run(1, {{"terms", terms}, {"total", total}});
    EXPECT_TRUE(kernel.bindings().empty());
    EXPECT_THAT([&] { kernel.run(1, {{"terms", terms}}); }, refuses("'total' was bound to a"));
    EXPECT_THAT([&] { kernel.run(1, {{"total", total}}); }, refuses("'terms' was bound to a"));
    EXPECT_THAT([&] { kernel.clone().dispatch(1); }, refuses("earlier run()"));
    kernel.run(1, {{"terms", std::span(terms).first(1)}, {"total", total}});
    EXPECT_EQ(sums[0], terms[0]);
}

TEST(Results, RunKeepsTemporariesAndSmallConstants) {
    const Words expected = random_words(1);
    Words sums(1);
    const Kernel kernel = summing();
    kernel.set({{"total.sum", 0}, {"total.sums", sums}});
    Words terms = expected;
    kernel.run(1, {{"terms", std::as_const(terms)}});
    terms.assign(1, 0);
    kernel.dispatch(1);
    EXPECT_EQ(sums[0], 2 * expected[0]);
    kernel.run(1, {{"terms", Words(expected)}});
    kernel.dispatch(1);
    EXPECT_EQ(sums[0], 4 * expected[0]);
}

TEST(Results, RunViewsPixelsOnlyUntilItReturns) {
    const Kernel kernel =
        kernel_of("@group(0) @binding(0) var image: texture_storage_2d<r32uint, write>;",
                  "textureStore(image, id.xy, vec4u(id.x + 3));");
    Words pixels(2);
    kernel.run(2, {{"image", Array::of(pixels, {1, 2})}});
    EXPECT_THAT(pixels, ElementsAre(3, 4));
    EXPECT_THAT([&] { kernel.dispatch(1); }, refuses("'image' was bound to a variable"));
}

}  // namespace
}  // namespace pumice
