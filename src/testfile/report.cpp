// The summary line and the JUnit report.

#include <algorithm>
#include <array>
#include <charconv>

#include "pumice/testing.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice {
namespace {

using text::cat;
using Results = std::span<const TestResult>;

std::size_t count(Results results, TestOutcome outcome) {
    return static_cast<std::size_t>(std::ranges::count(results, outcome, &TestResult::outcome));
}

/// Escapes text for an XML element or attribute. Characters that XML forbids become '?'.
std::string escaped(std::string_view raw) {
    const std::string valid = text::valid_utf8(raw);
    std::string result;
    for (std::size_t i = 0; i < valid.size(); ++i) {
        const char letter = valid[i];
        const std::string_view next(valid.data() + i, std::min<std::size_t>(3, valid.size() - i));
        if (std::string_view("&<>\"\n\t\r").find(letter) != std::string_view::npos) {
            result += cat("&#", int{letter}, ";");
        } else if (next == "\uFFFE" || next == "\uFFFF") {
            result += '?';
            i += 2;
        } else {
            result += static_cast<unsigned char>(letter) < ' ' ? '?' : letter;
        }
    }
    return result;
}

std::string time_of(Results results) {
    double seconds = 0;
    for (const TestResult& result : results) seconds += result.seconds;
    return cat(" time=\"", testfile::format_number(seconds, std::chars_format::fixed, 3), "\"");
}

std::string totals(Results results) {
    return cat(" tests=\"", results.size(), "\" failures=\"", count(results, TestOutcome::failed),
               "\" errors=\"0\" skipped=\"", count(results, TestOutcome::skipped), "\"",
               time_of(results));
}

std::string test_element(const TestResult& result) {
    const std::string file = escaped(result.test.file.string());
    const std::string start =
        cat("    <testcase name=\"", escaped(result.test.name()), "\" classname=\"", file,
            "\" file=\"", file, "\" line=\"", result.test.line, "\"", time_of({&result, 1}));
    if (result.outcome == TestOutcome::passed) return start + "/>\n";
    const char* tag = result.outcome == TestOutcome::failed ? "failure" : "skipped";
    const std::string_view first_line =
        std::string_view(result.message).substr(0, result.message.find('\n'));
    return cat(start, ">\n      <", tag, " message=\"", escaped(first_line), "\">",
               escaped(result.message), "</", tag, ">\n    </testcase>\n");
}

}  // namespace

std::string_view name_of(TestOutcome outcome) {
    constexpr std::array<std::string_view, 3> names{"passed", "failed", "skipped"};
    return names.at(static_cast<std::size_t>(outcome));
}

std::string summarize_tests(Results results) {
    return cat(count(results, TestOutcome::passed), " passed, ",
               count(results, TestOutcome::failed), " failed, ",
               count(results, TestOutcome::skipped), " skipped");
}

std::string junit_xml(Results results) {
    std::string xml =
        cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", totals(results), ">\n");
    while (!results.empty()) {
        const std::filesystem::path& file = results[0].test.file;
        const Results suite(results.begin(),
                            std::ranges::find_if(results, [&](const TestResult& one) {
                                return one.test.file != file;
                            }));
        xml += cat("  <testsuite name=\"", escaped(file.string()), "\"", totals(suite), ">\n");
        for (const TestResult& result : suite) xml += test_element(result);
        xml += "  </testsuite>\n";
        results = results.subspan(suite.size());
    }
    return xml + "</testsuites>\n";
}

}  // namespace pumice
