// Test files that are past a limit.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "pumice/error.hpp"
#include "testfile/check/dump.hpp"
#include "testfile/parse/directives.hpp"
#include "testfile/parse/inputs.hpp"
#include "times.hpp"

namespace pumice::testfile {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Inputs inputs_in(const std::string& line, int count = 1) {
    return parse_inputs(TestFile::of("t", times(count, "//TEST_INPUT: " + line + "\n")));
}

TEST(Limits, OfInputs) {
    const auto refused = [](const std::string& line, const char* message, int count = 1) {
        EXPECT_THAT([&] { inputs_in(line, count); }, ThrowsMessage<Error>(HasSubstr(message)));
    };
    refused("begin_array", "t:65: inputs nest deeper than the limit of 64", 100);
    refused("globalSpecializationArg " + times(10'000, "A<"), "64 levels");
    refused("set a = " + times(10'000, "out "), "64 levels");
    refused("Texture1D(size=16385)", "limit of 16384");
    refused("TextureCube(size=16384, arrayLength=16384)", "256 MiB");
    refused("ubuffer(random(int, 67108865))", "limit of 67108864");
}

TEST(Limits, RandomDataIsMadeOnlyForABufferThatFits) {
    const TestFile file = TestFile::of("t", "//TEST_INPUT: ubuffer(random(int, 67108864))");
    EXPECT_THAT([&] { parse_inputs(file, 1024); },
                ThrowsMessage<Error>(HasSubstr("limit of 1 KiB")));
    for (const std::string options : {"random(int, 2), data=[1]", "data=[1], random(int, 2)"}) {
        EXPECT_THAT([&] { inputs_in("ubuffer(" + options + ")"); },
                    ThrowsMessage<Error>(HasSubstr("one data or random option")));
    }
    EXPECT_EQ(
        inputs_in("ubuffer(random(uint, 5, 7, 8), stride=1)").values[0].bytes,
        std::vector<std::byte>(
            {std::byte{7}, std::byte{7}, std::byte{7}, std::byte{7}, std::byte{7}, {}, {}, {}}));
}

TEST(Limits, OfWorkgroupsAndDumps) {
    const auto problem = [](const std::string& counts) {
        const std::string line = "//TEST:COMPARE_COMPUTE:-vk -compute-dispatch " + counts;
        return parse_directives(TestFile::of("t", line)).at(0).problem;
    };
    EXPECT_EQ(problem("65536,65536,1"), "");
    EXPECT_THAT(problem("65536,65536,2"), HasSubstr("at most 4294967296 workgroups"));
    const std::vector<std::byte> values(max_dump_values + 1);
    EXPECT_THAT([&] { Dump().add("out", values, scalar_type(Scalar::u8)); },
                ThrowsMessage<LimitError>(HasSubstr("limit of 4194304")));
}

}  // namespace
}  // namespace pumice::testfile
