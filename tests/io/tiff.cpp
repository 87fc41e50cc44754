// Writing TIFF files a part at a time. The Python tests compare whole files with tifffile's.

#include <algorithm>
#include <random>
#include <vector>

#include "io/images/directories.hpp"
#include "io/images/reading.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "pumice/image_files.hpp"
#include "scratch_folder.hpp"

namespace pumice::test {
namespace {

/// Cuts a box in two at random, and then each half, `levels` times.
void cut(Rect box, int levels, std::mt19937& random, std::vector<Rect>& parts) {
    if (levels == 0) return parts.push_back(box);
    const auto axis = random() % 3;
    const auto start = std::array{&Rect::x, &Rect::y, &Rect::z}[axis];
    const auto length = std::array{&Rect::width, &Rect::height, &Rect::depth}[axis];
    if (box.*length > 1) {
        Rect first = box;
        first.*length = 1 + static_cast<std::int64_t>(random() % (box.*length - 1));
        box.*start += first.*length;
        box.*length -= first.*length;
        cut(first, levels - 1, random, parts);
    }
    cut(box, levels - 1, random, parts);
}

TEST(Tiff, PartsMayComeInAnyOrder) {
    const ScratchFolder folder;
    std::mt19937 random(3);
    // Narrow strips, wide strips, and tiles.
    for (const Shape& shape : {Shape{700, 301}, Shape{3, 40, 3001, 3}, Shape{2, 2100, 2001, 1}}) {
        const Array image = Array::empty(scalar_type(Scalar::u16), shape);
        std::ranges::generate(image.as<std::uint16_t>(), std::ref(random));
        std::vector<Rect> parts;
        cut(io::Extent(shape).bounds(), 7, random, parts);
        std::ranges::shuffle(parts, random);
        write_image(folder.path() / "a.tif", {shape, image.element}, [&](PixelStore& out) {
            for (const Rect& part : parts) out.write(part, ArrayStore(image).read(part));
        });
        const Array written = read_image(folder.path() / "a.tif");
        EXPECT_TRUE(std::ranges::equal(written.as<std::uint16_t>(), image.as<std::uint16_t>()));
    }
}

TEST(Tiff, WrongOrMissingPartsLeaveNoFile) {
    const ScratchFolder folder;
    const std::vector<std::uint8_t> values(6);
    const Array row = Array::of(values, {1, 6});
    for (const Rect& part : {Rect{0, 0, 6, 1}, Rect{0, 0, 6, 2}, Rect{1, 0, 6, 1}}) {
        const auto fill = [&](PixelStore& out) { out.write(part, row); };
        EXPECT_THROW(write_image(folder.path() / "a.tif", {{2, 6}, row.element}, fill),
                     BindingError);
    }
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

// The writer chooses BigTIFF only past 4 GiB, which is too much for a test.
TEST(Tiff, LibtiffReadsBigDirectories) {
    const auto field = [](std::uint16_t code, std::uint16_t type, double value) {
        return io::ExifField::of_numbers(code, type, {value});
    };
    std::string file = io::header_bytes(20, true) + "abcd";
    for (const double strip : {16, 18}) {
        const io::Exif exif{.image = {field(256, 3, 2), field(257, 3, 1), field(258, 3, 8),
                                      field(262, 3, 1), field(273, 16, strip), field(279, 16, 2)},
                            .photo = {field(33434, 5, 0.125)}};
        file +=
            io::directory_bytes(exif, {.offset = file.size(), .big = true, .last = strip == 18});
    }
    const ScratchFolder folder;
    write_file(folder.path() / "a.tif", std::as_bytes(std::span(file)));
    ImageMetadata metadata;
    const Array pixels = read_image(folder.path() / "a.tif", {}, &metadata);
    EXPECT_EQ(pixels.shape, (Shape{2, 1, 2, 1}));
    EXPECT_EQ(pixels.to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{'a', 'b', 'c', 'd'}));
    EXPECT_EQ(io::parse_exif(metadata.exif).photo.at(0).numbers().at(0), 0.125);
}

}  // namespace
}  // namespace pumice::test
