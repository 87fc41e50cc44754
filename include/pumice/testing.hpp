#pragma once

// Runs the tests that shader files declare in their comments. The format is in docs/testing.md.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/export.hpp"

namespace pumice {

namespace testfile {
class Pool;
}

/// A TestCase is one `//TEST` line that runs a compute shader, or that is malformed.
struct PUMICE_API TestCase {
    std::filesystem::path file;
    std::uint32_t line = 0;
    std::vector<std::string> categories{};
    /// The API that the line is for, such as "cuda", if that is not Vulkan. Such a test is skipped.
    std::string other_api{};

    /// Returns "file:line".
    std::string name() const;
};

enum class TestOutcome : std::uint8_t { passed, failed, skipped };
PUMICE_API std::string_view name_of(TestOutcome outcome);

struct TestResult {
    TestCase test;
    TestOutcome outcome = TestOutcome::failed;
    /// Why the test failed or was skipped.
    std::string message{};
    double seconds = 0;
    /// The last part of what the test's worker process printed, including the shader's printf.
    std::string output{};
};

/// Returns whether `find_tests` would look at this kind of file when it searches a folder.
PUMICE_API bool may_hold_tests(const std::filesystem::path& path);

/// Returns the tests at `paths`, each of which is a file, a folder to search for shader files, or a
/// "file:line". A `filter` keeps the tests that have it in their name or as a category.
PUMICE_API std::vector<TestCase> find_tests(std::span<const std::filesystem::path> paths,
                                            std::string_view filter = {});

struct TestOptions {
    /// The command line of a program that calls `serve_tests`. Tests run in such worker processes,
    /// so that a test that crashes or hangs fails alone. If empty, tests run in this process, with
    /// no time limit.
    std::vector<std::string> worker{};
    /// How many tests run at once; 0 means one for each processor, up to 8.
    std::uint32_t jobs = 0;
    /// The time limit for each test, in seconds.
    double timeout = 60;
    /// A device selector, as Device's constructor takes it.
    std::string device{};
};

/// A TestRunner runs tests, and keeps its workers, each with its device and compilers, from one run
/// to the next. Runs from several threads take turns.
class PUMICE_API TestRunner {
public:
    explicit TestRunner(const TestOptions& options = {});

    /// Runs `tests` and returns their results in the same order. `on_result` gets each result as
    /// soon as it is known. A failure inside a test goes into that test's result, but a device that
    /// cannot be opened throws a DeviceError.
    std::vector<TestResult> run(std::span<const TestCase> tests,
                                const std::function<void(const TestResult&)>& on_result = {}) const;

private:
    std::shared_ptr<testfile::Pool> pool_;
};

/// Makes this process a worker of the TestRunner that started it. The process exits when the runner
/// ends.
[[noreturn]] PUMICE_API void serve_tests();

/// Returns "N passed, N failed, N skipped".
PUMICE_API std::string summarize_tests(std::span<const TestResult> results);
/// Returns a JUnit XML report, with a suite for each file.
PUMICE_API std::string junit_xml(std::span<const TestResult> results);

}  // namespace pumice
