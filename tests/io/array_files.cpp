// .npy files and Zarr arrays that are written in parts, and the replacing of a Zarr folder.
// tests/python/io/test_array_files.py compares them with NumPy and zarr-python.

#include "io/arrays/array_files.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "scratch_folder.hpp"

namespace pumice {
namespace {

namespace fs = std::filesystem;

using testing::HasSubstr;
using testing::ThrowsMessage;
using Fill = std::function<void(PixelStore&)>;

Array noise(const Shape& shape, std::uint32_t seed) {
    Array array = Array::empty(scalar_type(Scalar::u16), shape);
    std::minstd_rand random(seed);
    for (std::uint16_t& value : array.as<std::uint16_t>()) value = random() >> 8;
    return array;
}

bool equal(const Array& a, const Array& b) {
    return a.shape == b.shape && a.to_vector<std::uint16_t>() == b.to_vector<std::uint16_t>();
}

void write(const fs::path& path, const Shape& shape, const Fill& fill) {
    const auto writer = path.extension() == ".npy" ? io::write_npy : io::write_zarr;
    replace_file(path, [&](const fs::path& temporary) {
        writer(temporary, {shape, scalar_type(Scalar::u16)}, fill);
    });
}

const Rect whole{0, 0, 5, 4};

void write_noise(const fs::path& path, std::uint32_t seed) {
    write(path, {4, 5}, [&](PixelStore& out) { out.write(whole, noise({4, 5}, seed)); });
}

std::ptrdiff_t entries_in(const fs::path& folder) {
    return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

TEST(ArrayFiles, PartsArriveInAnyOrder) {
    const ScratchFolder folder;
    const Shape shape{3, 530, 1030, 2};
    ArrayStore image(noise(shape, 1));
    std::vector<Rect> parts;
    for (const auto& [z, depth] : {std::pair{0, 2}, {2, 1}}) {
        for (const auto& [y, height] : {std::pair{0, 512}, {512, 1}, {513, 17}}) {
            for (const auto& [x, width] : {std::pair{0, 100}, {100, 411}, {511, 519}})
                parts.push_back({x, y, width, height, z, depth});
        }
    }
    std::ranges::shuffle(parts, std::minstd_rand(2));
    for (const auto& [name, open] :
         {std::pair{"a.npy", &io::open_npy}, {"a.zarr", &io::open_zarr}}) {
        write(folder.path() / name, shape, [&](PixelStore& out) {
            for (const Rect& part : parts) out.write(part, image.read(part));
        });
        const auto file = open(folder.path() / name, {});
        for (const Rect& part : {Rect{0, 0, 1030, 530, 0, 3}, Rect{500, 509, 30, 9, 1, 2}})
            EXPECT_TRUE(equal(file->read(part), image.read(part))) << name;
        EXPECT_THROW(file->read({1000, 0, 31, 1}), BindingError);
    }
    EXPECT_EQ(entries_in(folder.path() / "a.zarr"), 2);
}

TEST(ArrayFiles, AFailedWriteLeavesTheOldArray) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "a.zarr";
    write_noise(path, 1);
    const Fill half = [](PixelStore& out) { out.write({0, 0, 5, 2}, noise({2, 5}, 2)); };
    EXPECT_THAT([&] { write(path, {4, 5}, half); },
                ThrowsMessage<BindingError>(HasSubstr("each pixel once")));
    EXPECT_TRUE(equal(io::open_zarr(path, {})->read(whole), noise({4, 5}, 1)));

    write_noise(path / "", 3);
    EXPECT_TRUE(equal(io::open_zarr(path, {})->read(whole), noise({4, 5}, 3)));
    EXPECT_EQ(entries_in(folder.path()), 1);
}

TEST(ArrayFiles, OnlyAnArrayIsReplaced) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "a.zarr";
    fs::create_directory(path);
    write_noise(path, 1);

    // The file appears while the new array is being written.
    const Fill fill = [&](PixelStore& out) {
        out.write(whole, noise({4, 5}, 2));
        std::ofstream(path / "notes.txt") << "mine";
    };
    EXPECT_THAT([&] { write(path, {4, 5}, fill); }, ThrowsMessage<Error>(HasSubstr("notes.txt")));
    fs::remove(path / "notes.txt");
    EXPECT_THROW(write_file(path, {}), Error);
    EXPECT_TRUE(equal(io::open_zarr(path, {})->read(whole), noise({4, 5}, 1)));

    std::ofstream(path / "zarr.json") << R"({"node_type": "group", "a": {"node_type": "array"}})";
    EXPECT_THAT([&] { write_noise(path, 2); }, ThrowsMessage<Error>(HasSubstr("not a Zarr array")));
    EXPECT_EQ(entries_in(folder.path()), 1);
}

}  // namespace
}  // namespace pumice
