#include "compile/source.hpp"

#include <algorithm>

#include "platform/filesystem.hpp"
#include "pumice/files.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::compile {
namespace {

/// A message quotes at most this many bytes of a source line on each side of the error.
constexpr std::size_t excerpt_radius = 100;

/// Quotes a source line, with a caret under the byte `at`.
std::string excerpt(std::string_view line, std::size_t at) {
    std::size_t begin = at > excerpt_radius ? at - excerpt_radius : 0;
    std::size_t end = std::min(line.size(), at + excerpt_radius);
    while (begin > 0 && !text::starts_character(line[begin])) --begin;
    while (end < line.size() && !text::starts_character(line[end])) ++end;

    const std::string shown = text::printable(text::cat(
        begin > 0 ? "..." : "", line.substr(begin, end - begin), end < line.size() ? "..." : ""));
    std::string indent(begin > 0 ? 3 : 0, ' ');
    for (const char byte : line.substr(begin, at - begin)) {
        if (text::starts_character(byte)) indent += byte == '\t' ? '\t' : ' ';
    }
    return text::cat("\n  ", shown, "\n  ", indent, "^");
}

}  // namespace

std::string normalized_text(std::string_view bytes) {
    bytes = text::without_bom(bytes);
    std::string text;
    text.reserve(bytes.size());
    char previous = 0;
    for (const char byte : bytes) {
        if (byte != '\n' || previous != '\r') text += byte == '\r' ? '\n' : byte;
        previous = byte;
    }
    return text::valid_utf8(text);
}

std::string without_comments(std::string_view source) {
    std::string code;
    while (!source.empty()) {
        std::size_t length = 0;
        if (source.starts_with('"')) {
            // What looks like a comment inside a string is none.
            for (length = 1;
                 length < source.size() && source[length] != '"' && source[length] != '\n';
                 ++length) {
                if (source[length] == '\\') ++length;
            }
            const std::string_view literal = source.substr(0, length + 1);
            code += literal;
            source.remove_prefix(literal.size());
            continue;
        }
        if (source.starts_with("//")) {
            length = source.find_first_of("\r\n");
        } else if (source.starts_with("/*")) {
            length = std::min(source.find("*/", 2), source.size()) + 2;
        }
        const std::string_view taken = source.substr(0, std::max<std::size_t>(length, 1));
        code += length == 0 ? taken[0] : ' ';
        if (length != 0)
            code.append(static_cast<std::size_t>(std::ranges::count(taken, '\n')), '\n');
        source.remove_prefix(taken.size());
    }
    return code;
}

const std::string* Files::read(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    const auto provided = provided_.find(path.lexically_normal());
    if (provided != provided_.end()) return &provided->second;
    std::string key = fs::portable_text(path);
    // The snapshot may come from Windows, where an #include can have backslashes.
    if (is_snapshot_ && !contents_.contains(key)) std::ranges::replace(key, '\\', '/');
    auto found = contents_.find(key);
    if (found == contents_.end()) {
        std::optional<std::string> content;
        std::error_code absent;
        if (!is_snapshot_ && fs::is_regular_file(path, absent)) {
            content = read_file(path, max_source_bytes);
            if (path.extension() != ".slang-module") content = normalized_text(*content);
        }
        found = contents_.emplace(key, std::move(content)).first;
    }
    const std::optional<std::string>& content = found->second;
    return content ? &*content : nullptr;
}

void Files::provide(const fs::path& path, std::string_view text) {
    const std::scoped_lock lock(mutex_);
    provided_.emplace(path.lexically_normal(), normalized_text(text));
}

Files::Contents Files::contents() const {
    const std::scoped_lock lock(mutex_);
    return contents_;
}

std::optional<std::string_view> Source::line_of(const Diagnostic& diagnostic) const {
    if (diagnostic.line == 0) return {};
    const bool own = diagnostic.file.empty() || diagnostic.file == name;
    const std::string* content = own ? &text : files->read(diagnostic.file);
    if (content == nullptr) return {};
    std::string_view rest = *content;
    for (std::uint32_t line = 1; line < diagnostic.line; ++line) {
        const std::size_t end = rest.find('\n');
        if (end == std::string_view::npos) return {};
        rest.remove_prefix(end + 1);
    }
    return rest.substr(0, rest.find('\n'));
}

std::optional<std::string> Source::printable_line(const std::string& file,
                                                  std::uint32_t line) const {
    if (language == Language::spirv) return {};
    const bool own = file == name || fs::portable_text(file) == fs::portable_text(path);
    if (!own && !files->contents().contains(fs::portable_text(file))) return {};
    const std::optional<std::string_view> found =
        line_of({.file = own ? name : file, .line = line});
    if (!found) return {};
    const std::size_t indent = std::min(found->find_first_not_of(" \t"), found->size());
    return text::valid_utf8(text::printable(found->substr(indent, 2 * excerpt_radius)));
}

std::string Source::describe(const Diagnostic& diagnostic) const {
    const std::optional<std::string_view> line = line_of(diagnostic);
    std::string place = diagnostic.file.empty() ? name : diagnostic.file;
    if (diagnostic.line != 0) place += text::cat(":", diagnostic.line);
    std::string shown;
    if (line) {
        const std::size_t at = std::min(
            diagnostic.column != 0 ? diagnostic.column - 1 : line->find_first_not_of(" \t"),
            line->size());
        place +=
            text::cat(":", 1 + std::ranges::count_if(line->substr(0, at), text::starts_character));
        shown = excerpt(*line, at);
    }
    return text::valid_utf8(
        text::cat(place, ": ", diagnostic.severity, ": ", diagnostic.message, shown));
}

}  // namespace pumice::compile
