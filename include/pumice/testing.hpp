#pragma once

// Runs shader files that are their own tests. The format is in docs/testing.md.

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

/// One `//TEST` line that runs a compute shader, or that is malformed.
struct PUMICE_API TestCase {
    std::filesystem::path file;
    std::uint32_t line = 0;
    std::vector<std::string> categories{};
    /// The API that the line is for, such as "cuda", if that is not Vulkan. It will be skipped.
    std::string other_api{};

    /// "file:line".
    std::string name() const;
};

enum class TestOutcome : std::uint8_t { passed, failed, skipped };
PUMICE_API std::string_view name_of(TestOutcome outcome);

struct TestResult {
    TestCase test;
    TestOutcome outcome = TestOutcome::failed;
    /// Why it failed or was skipped.
    std::string message{};
    double seconds = 0;
    /// The end of what its worker printed, the shader's printf included.
    std::string output{};
};

/// Whether the file is of a kind that `find_tests` looks at in a folder.
PUMICE_API bool may_hold_tests(const std::filesystem::path& path);

/// The tests in these files, in the shader files under these folders, and at these "file:line"
/// places. A `filter` keeps those that have it in their name, or as a category.
PUMICE_API std::vector<TestCase> find_tests(std::span<const std::filesystem::path> paths,
                                            std::string_view filter = {});

struct TestOptions {
    /// The command of a program that calls `serve_tests`. Tests run in such processes, so that one
    /// that crashes or hangs fails alone. If empty they run in this one, with no time limit.
    std::vector<std::string> worker{};
    /// How many run at once; 0 for one for each processor, up to 8.
    std::uint32_t jobs = 0;
    /// Seconds for each test.
    double timeout = 60;
    /// As for Device.
    std::string device{};
};

/// Keeps its workers, each with its device and compilers, from one run to the next. Runs from
/// several threads take turns.
class PUMICE_API TestRunner {
public:
    explicit TestRunner(const TestOptions& options = {});

    /// The results, in the order of `tests`. `on_result` gets each as soon as it is known. Whatever
    /// goes wrong in a test is its result, but a device that cannot be opened is a DeviceError.
    std::vector<TestResult> run(std::span<const TestCase> tests,
                                const std::function<void(const TestResult&)>& on_result = {}) const;

private:
    std::shared_ptr<testfile::Pool> pool_;
};

/// Makes this process a worker of the TestRunner that started it, and ends it with the runner.
[[noreturn]] PUMICE_API void serve_tests();

/// "N passed, N failed, N skipped".
PUMICE_API std::string summarize_tests(std::span<const TestResult> results);
/// A JUnit report, with a suite for each file.
PUMICE_API std::string junit_xml(std::span<const TestResult> results);

}  // namespace pumice
