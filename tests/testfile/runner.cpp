// The test runner from C++, in this process, where the sanitizers can see it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "pumice/testing.hpp"
#include "scratch_folder.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;

constexpr std::string_view squares = R"(
//TEST_INPUT: set values = out ubuffer(data=[3 5 12], stride=4)
@group(0) @binding(0) var<storage, read_write> values: array<i32>;
@compute @workgroup_size(3)
fn main(@builtin(global_invocation_id) id: vec3u) { values[id.x] *= values[id.x]; }
// RIGHT: 9
// RIGHT-NEXT: 25
// RIGHT-NEXT: 144
// WRONG: 9
// WRONG-NEXT: 26
)";

TEST(TestRunner, FindsRunsAndReportsEachLine) {
    const ScratchFolder folder;
    std::ofstream(folder.path() / "a&b.wgsl")
        << "//TEST:COMPARE_COMPUTE(filecheck-buffer=RIGHT):-vk -output-using-type\n"
           "//TEST:COMPARE_COMPUTE(filecheck-buffer=WRONG):-vk -output-using-type\n"
           "//TEST:COMPARE_COMPUTE(filecheck-buffer=RIGHT):-cuda -output-using-type\n"
        << squares;
    const std::vector<TestCase> tests = find_tests(std::array{folder.path()});
    ASSERT_EQ(tests.size(), 3);

    std::vector<std::uint32_t> lines;
    const std::vector<TestResult> results = TestRunner().run(
        tests, [&](const TestResult& result) { lines.push_back(result.test.line); });
    EXPECT_THAT(lines, testing::UnorderedElementsAre(1, 2, 3));
    EXPECT_EQ(results[0].outcome, TestOutcome::passed) << results[0].message;
    EXPECT_EQ(results[1].outcome, TestOutcome::failed);
    EXPECT_THAT(results[1].message, testing::AllOf(HasSubstr("WRONG-NEXT: 26"), HasSubstr("25")));
    EXPECT_EQ(results[2].outcome, TestOutcome::skipped);
    EXPECT_EQ(summarize_tests(results), "1 passed, 1 failed, 1 skipped");
    EXPECT_THAT(junit_xml(results), HasSubstr("a&#38;b.wgsl"));
}

TEST(TestRunner, PassesTheProjectsOwnShaderTests) {
    const char* checkout = std::getenv("PUMICE_SOURCE_DIR");
    if (checkout == nullptr) GTEST_SKIP() << "PUMICE_SOURCE_DIR does not name the checkout";
    const auto shaders = std::filesystem::path(checkout) / "tests/shaders";
    const std::vector<TestResult> results = TestRunner().run(find_tests(std::array{shaders}));
    for (const TestResult& result : results)
        EXPECT_NE(result.outcome, TestOutcome::failed) << result.test.name() << result.message;
    EXPECT_THAT(results,
                testing::Contains(testing::Field(&TestResult::outcome, TestOutcome::passed)));
}

}  // namespace
}  // namespace pumice
