// `pumice test`: runs the //TEST lines of shader files.

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <span>

#include "command.hpp"
#include "options.hpp"
#include "output.hpp"
#include "platform/filesystem.hpp"
#include "platform/process.hpp"
#include "platform/terminal.hpp"
#include "pumice/error.hpp"
#include "pumice/raw.hpp"
#include "pumice/testing.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// A ProgressLine is a line on the terminal that is redrawn as tests finish.
class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { show(""); }

    void show(const std::string& line) const {
        if (!on_terminal_) return;
        static_cast<void>(std::fflush(stdout));
        static_cast<void>(std::fputs(("\r\033[K" + line).c_str(), stderr));
    }

private:
    bool on_terminal_ = platform::stderr_is_terminal();
};

std::string indented(std::string text) {
    text.erase(text.find_last_not_of('\n') + 1);
    std::string result = "    ";
    for (const char letter : text) result += letter == '\n' ? "\n    " : std::string(1, letter);
    return result;
}

class Test : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.push_back({"paths", "PATH", &paths_, "A shader file, FILE:LINE, or a folder"});
        arguments.push_back({"-k,--filter", "TEXT", &filter_,
                             "Only tests with this in their name, or as a category"});
        arguments.push_back(
            {"-j,--jobs", "N", &jobs_, "Tests to run at once (one for each processor, up to 8)"});
        arguments.push_back(
            {"--timeout", "SECONDS", &timeout_, "The time limit for each test (60)"});
        arguments.push_back({"--junit", "FILE", &junit_, "Write a JUnit XML report"});
        arguments.push_back({"-v,--verbose", "", &verbose_, "List every test"});
        arguments.push_back({"--list", "", &list_, "List the tests, and run none"});
        arguments.push_back(
            {"--in-process", "", &in_process_, "Use no worker processes, as for a debugger"});
        arguments.push_back(check_argument(checks_));
        device_.declare(arguments);
    }

    int run() override {
        if (checks_)
            platform::set_environment_variable("PUMICE_CHECK", "1");  // Workers inherit it.
        const TestRunner runner = make_runner();
        if (!junit_.empty()) check_report_path();
        const std::vector<fs::path> paths(paths_.begin(), paths_.end());
        const std::vector<TestCase> tests = find_tests(paths, filter_);
        if (tests.empty()) {
            print_error(text::cat("pumice: No //TEST line in ", text::join(paths_),
                                  " runs a compute shader",
                                  filter_.empty() ? "." : " and matches the filter."));
        }
        if (list_) {
            for (const TestCase& test : tests) print(test.name());
            return tests.empty() ? 1 : 0;
        }

        const std::vector<TestResult> results = run_all(runner, tests);
        print(summarize_tests(results));
        if (!junit_.empty()) {
            const std::string xml = junit_xml(results);
            save_file(junit_, std::as_bytes(std::span(xml)));
        }
        const bool failed =
            std::ranges::count(results, TestOutcome::failed, &TestResult::outcome) != 0;
        return failed || tests.empty() ? 1 : 0;
    }

private:
    /// Refuses to overwrite a file that is not a report, as "--junit *.slang" would do to the first
    /// shader.
    void check_report_path() const {
        std::error_code missing;
        const fs::path path = junit_;
        if (extension_of(path) != ".xml" && fs::is_regular_file(path, missing)) {
            const Array bytes = load_bytes(path).data;
            if (bytes.count() != 0 && *bytes.data != std::byte{'<'}) {
                throw UsageError("--junit would replace '" + junit_ + "', which is not a report.");
            }
        }
        check_writable(path);
    }

    TestRunner make_runner() const {
        TestOptions options{.device = device_.selector};
        if (!in_process_) {
            options.worker = {platform::executable_path().string(), test_worker_argument};
        }
        options.jobs =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(jobs_.value_or(0), UINT32_MAX));
        options.timeout = timeout_.value_or(options.timeout);
        try {
            return TestRunner(options);
        } catch (const Error& error) {
            throw UsageError(error.what());
        }
    }

    std::vector<TestResult> run_all(const TestRunner& runner,
                                    std::span<const TestCase> tests) const {
        const ProgressLine progress;
        progress.show(text::cat("[0/", tests.size(), "]"));
        std::vector<TestResult> done;
        return runner.run(tests, [&](const TestResult& result) {
            progress.show("");
            report(result);
            done.push_back({.outcome = result.outcome});
            progress.show(
                text::cat("[", done.size(), "/", tests.size(), "] ", summarize_tests(done)));
        });
    }

    void report(const TestResult& result) const {
        const std::string name = result.test.name();
        if (result.outcome == TestOutcome::failed) {
            print(text::cat("FAILED ", name, "\n", indented(result.message), "\n"));
        } else if (result.outcome == TestOutcome::passed) {
            if (verbose_ || !result.output.empty()) print("passed " + name);
            if (!result.output.empty()) print(indented(result.output));
        } else if (verbose_ || result.test.other_api.empty()) {
            print(text::cat("skipped ", name, "\n", indented(result.message)));
        }
    }

    std::vector<std::string> paths_;
    std::string filter_, junit_;
    std::optional<std::uint64_t> jobs_;
    std::optional<double> timeout_;
    bool verbose_ = false, list_ = false, in_process_ = false, checks_ = false;
    DeviceArgument device_;
};

}  // namespace

std::unique_ptr<Command> test_command() { return std::make_unique<Test>(); }

}  // namespace pumice::cli
