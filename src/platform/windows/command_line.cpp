#include "platform/command_line.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <clocale>
#include <cstdio>

#include "platform/filesystem.hpp"
#include "platform/windows/command_line.hpp"
#include "platform/windows/win32.hpp"

// This needs the declarations of windows.h.
#include <shellapi.h>

namespace pumice::platform {
namespace {

std::string quoted(const std::string& word) {
    if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) return word;
    // Backslashes are special only before a quote, where they must be doubled.
    std::string result = "\"";
    std::size_t backslashes = 0;
    for (const char letter : word) {
        if (letter == '"') result.append(backslashes + 1, '\\');
        backslashes = letter == '\\' ? backslashes + 1 : 0;
        result += letter;
    }
    return result.append(backslashes, '\\') + '"';
}

/// Matches a name against a pattern with * and ?. Windows' own search would also try each file's
/// short name, and so take "a.tiff" for "*.tif".
bool matches(std::wstring_view name, std::wstring_view pattern) {
    // After a mismatch, the last star takes one more character.
    std::size_t at = 0, next = 0, star = std::wstring_view::npos, after_star = 0;
    while (at < name.size()) {
        if (next < pattern.size() && pattern[next] == L'*') {
            star = next++;
            after_star = at;
        } else if (next < pattern.size() && (pattern[next] == L'?' || pattern[next] == name[at])) {
            ++next;
            ++at;
        } else if (star != std::wstring_view::npos) {
            next = star + 1;
            at = ++after_star;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of(L'*', next) == std::wstring_view::npos;
}

/// Returns the existing paths that match a pattern, which may have wildcards in any of its parts.
std::vector<fs::path> paths_matching(const fs::path& pattern) {
    // The question mark of an extended path is no wildcard.
    if (ordinary_path(pattern.native()).native().find_first_of(L"*?") == std::wstring::npos)
        return {pattern};
    const std::wstring last = fs::fold_case(pattern.filename()).native();
    std::vector<fs::path> found;
    std::error_code unreadable;
    for (const fs::path& folder : paths_matching(pattern.parent_path())) {
        if (last.find_first_of(L"*?") == std::wstring::npos) {
            const fs::path path = folder / pattern.filename();
            if (fs::exists(path, unreadable)) found.push_back(path);
            continue;
        }
        for (const fs::path& name : fs::names_in(folder, unreadable)) {
            if (name.native().starts_with(L'.') && !last.starts_with(L'.')) continue;
            if (matches(fs::fold_case(name).native(), last)) found.push_back(folder / name);
        }
    }
    return found;
}

}  // namespace

std::wstring command_line_of(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + quoted(word);
    return widen(line);
}

void make_standard_streams_binary() {
    for (std::FILE* stream : {stdin, stdout, stderr}) {
        if (_fileno(stream) >= 0) _setmode(_fileno(stream), _O_BINARY);
    }
}

std::vector<std::string> start_command(int /*argc*/, char** /*argv*/) {
    make_standard_streams_binary();
    // Microsoft's std::filesystem takes narrow paths to be in this encoding. MinGW's always does.
    static_cast<void>(std::setlocale(LC_CTYPE, ".UTF-8"));
    // The arguments of `main` have lost the characters that the system's code page lacks.
    int count = 0;
    const std::unique_ptr<wchar_t*, decltype(&LocalFree)> wide(
        checked(CommandLineToArgvW(GetCommandLineW(), &count)), LocalFree);
    std::vector<std::string> words;
    for (int i = 1; i < count; ++i) words.push_back(narrow(wide.get()[i]));
    return words;
}

std::vector<std::string> expand_wildcards(const std::string& argument) {
    if (argument.find_first_of("*?") == std::string::npos) return {argument};
    std::vector<std::string> found;
    for (const fs::path& path : paths_matching(widen(argument)))
        found.push_back(narrow(path.native()));
    std::ranges::sort(found);
    if (found.empty()) found.push_back(argument);
    return found;
}

}  // namespace pumice::platform
