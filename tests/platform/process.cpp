// The contract that an implementation of src/platform for another system must meet: the process,
// its threads and its libraries.

#include "platform/process.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "platform/filesystem.hpp"
#include "platform/libraries.hpp"
#include "platform/threads.hpp"

namespace pumice::platform {
namespace {

TEST(Process, KeepsLongVariablesWithAnyCharacters) {
    const std::string value = "é日😀=" + std::string(1000, 'x');
    EXPECT_EQ(environment_variable("PUMICE_TEST_VARIABLE"), "");
    set_environment_variable("PUMICE_TEST_VARIABLE", value.c_str());
    EXPECT_EQ(environment_variable("PUMICE_TEST_VARIABLE"), value);
}

TEST(Process, KnowsItsProgram) {
    EXPECT_EQ(executable_path().stem(), "platform_tests");
    EXPECT_TRUE(fs::equivalent(executable_path(), own_binary_path()));
    EXPECT_GE(own_build_id().size(), 16U);
}

TEST(Threads, KnowWhichIsTheMainOne) {
    std::thread([] { EXPECT_FALSE(is_main_thread()); }).join();
    EXPECT_TRUE(is_main_thread());
}

TEST(Threads, GetTheStackThatIsAskedFor) {
    int sum = 0;
    run_with_stack(std::size_t{64} << 20U, [&] {
        std::array<volatile char, std::size_t{48} << 20U> large{};
        large.front() = 3;
        large.back() = 4;
        sum = large.front() + large.back();
    });
    EXPECT_EQ(sum, 7);
}

TEST(SharedLibrary, NamesOneThatIsMissing) {
    const SharedLibrary library("pumice-has-no-such-library");
    EXPECT_FALSE(library);
    EXPECT_THAT(library.error(), testing::HasSubstr("pumice-has-no-such-library"));
    EXPECT_EQ(library.find<void (*)()>("f"), nullptr);
}

}  // namespace
}  // namespace pumice::platform
