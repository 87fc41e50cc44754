// Finds the tests in the files and folders that the user names.

#include <algorithm>
#include <array>
#include <set>

#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "pumice/testing.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"
#include "testfile/parse/directives.hpp"

namespace pumice {
namespace {

using namespace testfile;
using text::cat;

std::vector<TestCase> tests_in_file(const fs::path& path) {
    std::vector<TestCase> tests;
    for (Directive& directive : parse_directives(TestFile::load(path))) {
        tests.push_back({path, directive.line, std::move(directive.categories),
                         std::move(directive.other_api)});
    }
    return tests;
}

std::vector<TestCase> tests_in_folder(const fs::path& folder) {
    std::vector<fs::path> files;
    try {
        fs::walk(folder, [&](const fs::path& entry, std::size_t /*depth*/) {
            if (entry.filename().string().starts_with('.')) return false;
            if (may_hold_tests(entry) && fs::is_regular_file(entry)) files.push_back(entry);
            return true;
        });
    } catch (const std::system_error& error) {
        throw Error(cat("Cannot search ", folder.string(), ": ", error.code().message(), "."));
    }
    std::ranges::sort(files);
    std::vector<TestCase> tests;
    for (const fs::path& file : files) {
        try {
            std::ranges::move(tests_in_file(file), std::back_inserter(tests));
        } catch (const Error&) {
            // An unreadable file becomes a test that fails with the reason, so the others still
            // run.
            tests.push_back({file, 1});
        }
    }
    return tests;
}

std::vector<TestCase> tests_at(const fs::path& path) {
    std::error_code unknown;
    if (fs::is_directory(path, unknown)) return tests_in_folder(path);
    const std::string name = path.string();
    const std::size_t colon = name.rfind(':');
    const auto line = colon == std::string::npos || fs::exists(path, unknown)
                          ? std::nullopt
                          : parse_number<std::uint32_t>(std::string_view(name).substr(colon + 1));
    if (!line) return tests_in_file(path);
    std::vector<TestCase> tests = tests_in_file(name.substr(0, colon));
    std::erase_if(tests, [&](const TestCase& test) { return test.line != *line; });
    if (tests.empty()) throw Error(cat(name, ": there is no test on this line."));
    return tests;
}

}  // namespace

bool may_hold_tests(const fs::path& path) {
    constexpr std::array extensions{".wgsl", ".wesl", ".glsl", ".comp", ".slang", ".hlsl"};
    return std::ranges::count(extensions, extension_of(path)) != 0;
}

std::string TestCase::name() const { return cat(text::printable(file.string()), ":", line); }

std::vector<TestCase> find_tests(std::span<const fs::path> paths, std::string_view filter) {
    std::vector<TestCase> found;
    std::set<std::pair<fs::path, std::uint32_t>> seen;
    for (const fs::path& path : paths) {
        for (TestCase& test : tests_at(path)) {
            const bool wanted = test.name().find(filter) != std::string::npos ||
                                std::ranges::count(test.categories, filter) != 0;
            if (wanted && seen.emplace(test.file.lexically_normal(), test.line).second) {
                found.push_back(std::move(test));
            }
        }
    }
    return found;
}

}  // namespace pumice
