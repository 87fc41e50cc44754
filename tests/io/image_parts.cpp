// Image files that are written and read a part at a time.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <random>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "scratch_folder.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::int64_t pages = 4, height = 6, width = 9;

Array noise(Scalar scalar) {
    std::mt19937 random(1);
    std::vector<std::uint8_t> values(pages * height * width * 3);
    for (std::uint8_t& value : values) value = static_cast<std::uint8_t>(random());
    const Array result = Array::empty(scalar_type(scalar), {pages, height, width, 3});
    Array::of(values, result.shape).copy_to(result);
    return result;
}

TEST(ImageParts, MayComeInAnyOrder) {
    const ScratchFolder folder;
    std::vector<Rect> parts(12);
    for (std::int64_t index = 0; index < 12; ++index)
        parts[index] = {3 * (index % 3), 3 * (index / 3 % 2), 3, 3, 2 * (index / 6), 2};
    std::mt19937 random(2);
    for (const Scalar scalar : {Scalar::u8, Scalar::i32}) {
        for (const char* name : {"a.png", "a.webp", "a.gif"}) {
            SCOPED_TRACE(name);
            const Array pixels = noise(scalar);
            std::ranges::shuffle(parts, random);
            write_image(folder.path() / name, {pixels.shape, pixels.element}, [&](PixelStore& out) {
                for (const Rect& part : parts) out.write(part, ArrayStore(pixels).read(part));
            });
            const auto file = open_image(folder.path() / name);
            for (const Rect& part : parts) {
                EXPECT_EQ(file->read(part).to_vector<int>(),
                          ArrayStore(pixels).read(part).to_vector<int>());
            }
            EXPECT_THROW(file->read({1, 0, width, 1}), IndexError);
            EXPECT_THROW(file->write(parts[0], pixels), BindingError);
        }
    }
}

TEST(ImageParts, MustCoverTheImageOnce) {
    const ScratchFolder folder;
    const std::filesystem::path path = folder.path() / "a.png";
    const Array pixels = noise(Scalar::u8);
    const auto write = [&](const std::vector<Rect>& parts) {
        write_image(path, {pixels.shape, pixels.element}, [&](PixelStore& out) {
            for (const Rect& part : parts) out.write(part, ArrayStore(pixels).read(part));
        });
    };
    const Rect most{0, 0, width, height, 0, pages - 1};
    EXPECT_THAT([&] { write({most}); }, ThrowsMessage<Error>(HasSubstr("page 3 were not written")));
    EXPECT_THAT([&] { write({most, most}); }, ThrowsMessage<Error>(HasSubstr("twice")));
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(ImageParts, AreNotAskedForIfTheTypeCannotHoldThem) {
    const ScratchFolder folder;
    const ImageForm form{{pages, height, width, 3}, scalar_type(Scalar::u8)};
    EXPECT_THROW(write_image(folder.path() / "a.jpg", form, [](PixelStore&) { FAIL(); }),
                 BindingError);
}

}  // namespace
}  // namespace pumice
