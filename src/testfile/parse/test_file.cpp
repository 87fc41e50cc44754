#include "testfile/parse/test_file.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::testfile {

TestFile TestFile::of(std::filesystem::path path, std::string_view text) {
    TestFile file{.path = std::move(path)};
    text = text::without_bom(text);
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
        file.lines.emplace_back(text.substr(0, end));
        text.remove_prefix(end);
        take(text, "\r");
        take(text, "\n");
    }
    return file;
}

TestFile TestFile::load(const std::filesystem::path& path) {
    return of(path, read_file(path, max_file_bytes));
}

void TestFile::fail(std::uint32_t line, std::string_view message) const {
    throw Error(text::cat(path.string(), ":", line, ": ", message));
}

bool take(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view take_word(std::string_view& text) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_identifier_char));
    text.remove_prefix(word.size());
    return word;
}

std::string_view comment_of(std::string_view line) {
    line = trim(line);
    if (!line.starts_with("//")) return {};
    return trim(line.substr(std::min(line.find_first_not_of('/'), line.size())));
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 160;
    if (text.size() <= longest) return std::string(text);
    // A UTF-8 character has up to three bytes after its first.
    std::size_t end = longest;
    while (end > longest - 3 && !text::starts_character(text[end])) --end;
    return text::cat(text.substr(0, end), "...");
}

}  // namespace pumice::testfile
