#pragma once

// The text of a test file, and the string helpers that its parsers share.

#include <array>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::testfile {

using text::is_identifier_char;
using text::parse_number;
using text::split;
using text::trim;

constexpr std::uint64_t max_file_bytes = std::uint64_t{16} << 20;

/// A TestFile is the text of a shader, or of a file of expected values, split into lines.
struct TestFile {
    std::filesystem::path path;
    /// The lines, with no byte-order mark or line ends.
    std::vector<std::string> lines;

    static TestFile of(std::filesystem::path path, std::string_view text);
    static TestFile load(const std::filesystem::path& path);

    /// Throws "file:line: message" as an Error. Lines count from 1.
    [[noreturn]] void fail(std::uint32_t line, std::string_view message) const;
};

/// Removes `prefix` from the start of `text`. Returns whether it was there.
bool take(std::string_view& text, std::string_view prefix);
/// Removes and returns the letters, digits and underscores that `text` starts with.
std::string_view take_word(std::string_view& text);
/// Returns the text after the slashes if the line is only a comment, or else an empty string.
std::string_view comment_of(std::string_view line);
/// Shortens long text, for quoting in a message.
std::string excerpt(std::string_view text);

/// Formats a number with `std::to_chars`, which ignores the locale.
template <class Number, class... Format>
std::string format_number(Number number, Format... format) {
    std::array<char, 320> digits{};
    char* const first = digits.data();
    return {first, std::to_chars(first, first + digits.size(), number, format...).ptr};
}

}  // namespace pumice::testfile
