// Runs each fuzzer's target on its seeds and on a few edits of them, with no fuzzer.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "fuzz/seeds.hpp"
#include "fuzz/targets/targets.hpp"

namespace pumice::fuzz {
namespace {

/// A piece of the text replaced by another piece, a large number or any byte.
std::string mutate_text(std::string_view text, std::uint32_t seed) {
    std::minstd_rand random(seed);
    const std::array<std::string, 3> inserts{
        std::string(text.substr(random() % (text.size() + 1), random() % 9)),
        std::to_string(1ULL << (random() % 64)), std::string(1, static_cast<char>(random()))};
    const std::size_t at = random() % (text.size() + 1);
    const std::size_t removed = random() % 3;
    return std::string(text).replace(at, removed, inserts.at(random() % 3));
}

void replay(std::string_view name, bool (*target)(std::string_view), int edits = 2000,
            std::string (*mutate)(std::string_view, std::uint32_t) = mutate_text) {
    const std::vector<std::string> seeds = seeds_for(name);
    ASSERT_FALSE(seeds.empty());
    for (const std::string& seed : seeds) EXPECT_TRUE(target(seed)) << testing::PrintToString(seed);

    std::mt19937 random(1);
    int accepted = 0;
    for (int i = 0; i < edits; ++i) {
        accepted += target(mutate(seeds[i % seeds.size()], random())) ? 1 : 0;
    }
    EXPECT_GT(accepted, edits / 20);
    EXPECT_LT(accepted, edits);
}

TEST(Fuzz, Csv) { replay("csv", csv, 500); }
TEST(Fuzz, Directives) { replay("directives", directives); }
TEST(Fuzz, Exif) { replay("exif", exif); }
TEST(Fuzz, Formats) { replay("formats", formats); }
TEST(Fuzz, Glsl) { replay("glsl", glsl); }
TEST(Fuzz, Json) { replay("json", json); }
TEST(Fuzz, Npy) { replay("npy", npy); }
TEST(Fuzz, Npz) { replay("npz", npz, 500); }
TEST(Fuzz, Paths) { replay("paths", paths); }
TEST(Fuzz, Rules) { replay("rules", rules); }
TEST(Fuzz, Spirv) { replay("spirv", spirv, 200, mutate_spirv); }
TEST(Fuzz, Zarr) { replay("zarr", zarr); }

}  // namespace
}  // namespace pumice::fuzz
