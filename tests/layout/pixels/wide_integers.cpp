// Pixels of 64-bit integers, which a double cannot hold.

#include <limits>
#include <random>

#include "layout/helpers.hpp"
#include "layout/pixels/pixels.hpp"

namespace pumice::test {
namespace {

using testing::ElementsAre;

template <class T>
layout::PixelConverter converter(std::vector<T>& pixels, std::string_view format) {
    return {Array::view(pixels.data(), type_of<T>(), {pixels.size(), 1}),
            layout::format_named(format), "pixels"};
}

template <class Texel, class T>
std::vector<Texel> stored(std::vector<T> pixels, std::string_view format) {
    std::vector<Texel> texels(pixels.size());
    converter(pixels, format).pack(0, std::as_writable_bytes(std::span(texels)));
    return texels;
}

TEST(WidePixels, KeepEveryBitWhenTheirSignednessChanges) {
    std::mt19937_64 random(1);
    std::vector<std::uint64_t> numbers{std::numeric_limits<std::int64_t>::max()};
    while (numbers.size() < 1000) numbers.push_back(random() >> 1U);
    EXPECT_EQ(stored<std::uint64_t>(numbers, "r64sint"), numbers);
    const std::vector<std::int64_t> with_sign(numbers.begin(), numbers.end());
    EXPECT_EQ(stored<std::uint64_t>(with_sign, "r64uint"), numbers);
}

TEST(WidePixels, AreRefusedByTheirExactValue) {
    const std::vector<std::uint64_t> beyond{std::uint64_t{1} << 63U};
    EXPECT_FAULT(BindingError, stored<std::int64_t>(beyond, "r64sint"),
                 "holds 9223372036854775808, which does not fit int64");
    EXPECT_FAULT(BindingError, stored<std::uint64_t>(std::vector<std::int64_t>{-1}, "r64uint"),
                 "holds -1, which does not fit uint64");
}

TEST(WidePixels, RoundOnceToAFloat) {
    // A double would drop the last 1, and leave a tie that rounds down.
    const std::vector<std::int64_t> number{(std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1};
    EXPECT_THAT(stored<float>(number, "r32float"), ElementsAre(0x1p60F + 0x1p37F));
}

TEST(WidePixels, RefuseAFloatJustPastTheirRange) {
    std::vector<std::int64_t> pixels(1);
    const auto read = [&](float texel) {
        converter(pixels, "r32float").unpack(0, std::as_bytes(std::span(&texel, 1)));
        return pixels[0];
    };
    EXPECT_EQ(read(-0x1p63F), std::numeric_limits<std::int64_t>::min());
    EXPECT_FAULT(BindingError, read(0x1p63F), "does not fit int64");
}

}  // namespace
}  // namespace pumice::test
