// JSON, mapped .npy files, and damaged text. The Python tests compare .npy files with NumPy's.

#include <unistd.h>

#include <filesystem>
#include <limits>
#include <random>

#include "layout/helpers.hpp"
#include "layout/npy_header.hpp"
#include "pumice/json.hpp"
#include "pumice/npy.hpp"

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
    const auto path =
        std::filesystem::path(testing::TempDir()) / ("mapped-" + std::to_string(getpid()) + ".npy");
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
    std::filesystem::remove(path);
}

/// Gives `parse` many random edits of `text`. It must accept some, and refuse the rest with an
/// Error.
template <class Parse>
void survive_edits(const std::string& text, const Parse& parse) {
    std::mt19937 random(2);
    int refused = 0;
    constexpr int rounds = 3000;
    for (int round = 0; round < rounds; ++round) {
        std::string edited = text;
        for (unsigned edits = 1 + (random() % 3); edits > 0; --edits) {
            const std::array<std::string, 4> inserts{
                "", text.substr(random() % text.size(), random() % 9),
                std::to_string(1ULL << (random() % 64)),
                std::string(1, static_cast<char>(random()))};
            edited.replace(random() % (edited.size() + 1), random() % 3, inserts.at(random() % 4));
        }
        refused += fault<Error>([&] { parse(edited); }) != fault([] {}) ? 1 : 0;
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, rounds);
}

TEST(Damage, NeverGetsPastTheParsers) {
    survive_edits(
        R"({'descr': [('a', '>f4', (2, 3)), ('', '|V4'), (('t', 'b\xe9'), [('c', '|u1')])], 'fortran_order': False, 'shape': (3, 1L)})",
        [](const std::string& text) { layout::parse_npy_header(text, false); });
    survive_edits("lights[2].color[1]",
                  [](const std::string& path) { Layout(scene, "data")[path]; });
    survive_edits(R"({"count": 1, "lights": [{"color": [1, 2, 3], "id": 4, "power": 5e-1}]})",
                  [](const std::string& text) { packed(scene, parse_json(text)); });
}

}  // namespace
}  // namespace pumice::test
