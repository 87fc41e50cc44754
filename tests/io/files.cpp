// JSON and mapped .npy files. The Python tests compare .npy files with NumPy's.

#ifndef _WIN32
#include <unistd.h>
#endif

#include <filesystem>
#include <limits>
#include <numeric>
#include <random>

#include "io/npy_header.hpp"
#include "layout/helpers.hpp"
#include "pumice/files.hpp"
#include "pumice/json.hpp"
#include "pumice/npy.hpp"
#include "scratch_folder.hpp"

namespace pumice::test {
namespace {

using testing::ElementsAre;

TEST(Json, KeepsKindsOfNumbers) {
    const std::string text =
        R"({"a\"b": [1, -2, 18446744073709551615, 1.0, -0.0, 1e+300], "c": {"d": true, "e": ["NaN", "-Infinity"]}})";
    EXPECT_EQ(to_json(parse_json(text)), text);
    EXPECT_EQ(to_json(parse_json("\xEF\xBB\xBF[\r\n1]\r\n")), "[1]");
}

TEST(Json, WritesFloatsThatReadBackExactly) {
    std::mt19937 random(1);
    // The shortest digits of the first read back as its neighbour, if they go through a double.
    std::vector<float> numbers{7.038531e-26F, 0.1F, std::numeric_limits<float>::max()};
    while (numbers.size() < 2000)
        numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(random() % 0x7F800000)));
    EXPECT_TRUE(packed<float>(array_type(f32, {}, 4), parse_json(to_json(numbers))) == numbers);
    EXPECT_EQ(to_json(std::array{0.1F}), "[0.1]");
}

TEST(Json, SaysWhereAFaultIs) {
    EXPECT_FAULT(Error, parse_json("{\n  \"a\": [1,]}", "in.json"), "in.json is not valid JSON");
    EXPECT_FAULT(Error, parse_json("{\n  \"a\": [1,]}"), "line 2, column 11");
    EXPECT_FAULT(Error, parse_json(R"({"a": [1, {"b": null}]})"), "null at 'a[1].b'");
    EXPECT_FAULT(Error, parse_json(R"("1")"), "a string");
    EXPECT_FAULT(Error, parse_json(""), "not valid JSON");
    EXPECT_FAULT(LimitError, parse_json(std::string(100'000, '[')), "64 levels");
}

TEST(Npy, MapsFilesBothWays) {
    const ScratchFolder folder;
    const auto path = folder.path() / "mapped.npy";
    Array created = create_npy(path, type_of<std::array<std::int16_t, 2>>(), {3});
    created.as<std::int16_t>()[3] = -7;
    created = {};

    const Array mapped = map_npy(path);
    EXPECT_FALSE(mapped.writable);
    EXPECT_THAT(mapped.shape, ElementsAre(3, 2));
    EXPECT_THAT(mapped.to_vector<int>(), ElementsAre(0, 0, 0, -7, 0, 0));

    save_npy(path, mapped);
    EXPECT_THAT(load_npy(path).to_vector<int>(), ElementsAre(0, 0, 0, -7, 0, 0));
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
    EXPECT_FAULT(Error, map_npy(path), "cut short");
}

// Windows has no /dev/fd. tests/platform/windows tests its pipes and standard streams.
#ifndef _WIN32
TEST(Files, GoIntoAPipe) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const std::vector<int> numbers{3, -1, 4};
    save_npy("/dev/fd/" + std::to_string(ends[1]), Array::of(numbers));
    close(ends[1]);
    EXPECT_EQ(load_npy("/dev/fd/" + std::to_string(ends[0])).to_vector<int>(), numbers);
    close(ends[0]);
}

TEST(Files, AddToWhatADescriptorHasWritten) {
    const ScratchFolder folder;
    std::string path = folder.path() / "log-XXXXXX";
    const int log = mkstemp(path.data());
    ASSERT_EQ(write(log, "before\n", 7), 7);
    save_json("/dev/fd/" + std::to_string(log), std::array{3, -1, 4});
    ASSERT_EQ(write(log, "after\n", 6), 6);
    close(log);
    EXPECT_EQ(read_file(path, 100), "before\n[3, -1, 4]\nafter\n");
}
#endif

TEST(Json, TakesPythonsBareWords) {
    EXPECT_EQ(to_json(parse_json(R"({"NaN \" NaN\\": [NaN,-Infinity, Infinity, "NaN"]})")),
              R"({"NaN \" NaN\\": ["NaN", "-Infinity", "Infinity", "NaN"]})");
    EXPECT_FAULT(Error, parse_json("[NaNs]"), "not valid JSON");
    EXPECT_FAULT(Error, parse_json(std::string_view("1\0\062\0", 4)), "Save it as UTF-8");
}

TEST(Json, RefusesTooMuchBeforeStarting) {
    EXPECT_FAULT(LimitError, parse_json(std::string((64 << 20) + 1, '[')), "64 MiB");
    // With no data behind them, these could not even be begun.
    const void* nothing = nullptr;
    EXPECT_FAULT(LimitError, to_json(Array::view(nothing, f32, {1 << 14, 1 << 14})), "268435456");
    const TypePtr wide = struct_type({{"a", 0, array_type(f32, 1 << 20, 4)}});
    EXPECT_FAULT(LimitError, to_json(Array::view(nothing, wide, {256})), "268435456");
    EXPECT_EQ(to_json(Array::view(nothing, wide, {0, 256})), "[]");
}

TEST(Npy, GivesNamesAsText) {
    const std::string header =
        "{'descr': [('\xff\\ud800\\xe9', '<f4')], 'fortran_order': False, 'shape': ()}";
    EXPECT_EQ(io::parse_npy_header(header, true).element->members[0].name, "????\u00e9");
}

TEST(Arrays, OneWithNoElementIsRefused) {
    const Array none;
    EXPECT_THROW(to_json(none), BindingError);
    EXPECT_THROW(save_npy("never.npy", none), BindingError);
    EXPECT_THROW(none.copy(), BindingError);
    EXPECT_THROW(none.to_vector<int>(), BindingError);
    EXPECT_THROW(Array::of(std::vector{1}).copy_to(none), BindingError);
    Array unstrided = Array::of(std::vector{1});
    unstrided.strides.clear();
    EXPECT_THROW(unstrided.copy_to(Array::of(std::vector{2})), BindingError);
}

TEST(Arrays, CopyToAViewOfTheSameMemory) {
    std::vector<int> numbers(300000);
    std::iota(numbers.begin(), numbers.end(), 0);
    const std::vector<int> reversed(numbers.rbegin(), numbers.rend());
    Array::of(numbers).copy_to(Array::of(numbers, {numbers.size()}, {-4}, numbers.size() - 1));
    EXPECT_TRUE(numbers == reversed);
}

}  // namespace
}  // namespace pumice::test
