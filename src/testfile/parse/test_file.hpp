#pragma once

// The text of a test, and the small steps of reading it.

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

using text::is_word_letter;
using text::number_in;
using text::split;
using text::trim;

constexpr std::uint64_t max_file_bytes = std::uint64_t{16} << 20;

struct TestFile {
    std::filesystem::path path;
    /// With no byte-order mark or line ends.
    std::vector<std::string> lines;

    static TestFile of(std::filesystem::path path, std::string_view text);
    static TestFile load(const std::filesystem::path& path);

    /// Throws "file:line: message" as an Error. Lines count from 1.
    [[noreturn]] void fail(std::uint32_t line, std::string_view message) const;
};

/// Removes `prefix` from `text`, if it starts so.
bool take(std::string_view& text, std::string_view prefix);
/// Removes and returns the letters, digits and underscores that `text` starts with.
std::string_view take_word(std::string_view& text);
/// What follows the slashes of a line that is only a comment; otherwise nothing.
std::string_view comment_of(std::string_view line);
/// Text to quote in a message, cut short if it is long.
std::string excerpt(std::string_view text);

/// A number as `std::to_chars` writes it.
template <class Number, class... Format>
std::string spelled(Number number, Format... format) {
    std::array<char, 320> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, format...).ptr};
}

}  // namespace pumice::testfile
