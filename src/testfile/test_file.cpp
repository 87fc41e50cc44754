#include "testfile/test_file.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/text.hpp"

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

std::string_view trim(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> parts;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of(separators), text.size());
        const std::string_view part = trim(text.substr(0, end));
        if (!part.empty()) parts.emplace_back(part);
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

bool take(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view take_word(std::string_view& text) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word_letter));
    text.remove_prefix(word.size());
    return word;
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 160;
    return text.size() <= longest ? std::string(text) : text::cat(text.substr(0, longest), "...");
}

}  // namespace pumice::testfile
