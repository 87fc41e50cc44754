// The functions of pumice::fs that resolve paths and describe files, and change nothing.

#include <algorithm>
#include <chrono>
#include <optional>

#include "platform/filesystem.hpp"
#include "platform/windows/win32.hpp"

namespace pumice::fs {
namespace {

using platform::Handle;
using platform::last_error;
using platform::open_path;
using std::filesystem::file_type;

bool starts_with_two_separators(const path& given) {
    return given.native().size() > 2 && given.native().find_first_not_of(L"/\\") == 2;
}

/// Returns whether the last error says that there is no such file, or that there cannot be one.
bool is_missing() {
    const DWORD error = GetLastError();
    return error == ERROR_INVALID_NAME || error == ERROR_BAD_PATHNAME || error == ERROR_DIRECTORY ||
           last_error() == std::errc::no_such_file_or_directory;
}

file_status status_of(const path& file, bool follows_links, ErrorTarget error) {
    // Pipes and devices are known by their names. Opening a pipe would use up its connection, and
    // the console cannot be opened without saying in which direction.
    const std::wstring name = fs::fold_case(platform::extended_path(file)).native();
    if (name.starts_with(LR"(\\.\PIPE\)")) return file_status(file_type::fifo);
    if (name.starts_with(LR"(\\.\)") && name.find(L'\\', 4) == std::wstring::npos)
        return file_status(file_type::character);

    const Handle handle =
        open_path(file, 0, OPEN_EXISTING,
                  FILE_FLAG_BACKUP_SEMANTICS | (follows_links ? 0 : FILE_FLAG_OPEN_REPARSE_POINT));
    if (!handle && is_missing()) return file_status(file_type::not_found);
    BY_HANDLE_FILE_INFORMATION info{};
    if (!handle || GetFileInformationByHandle(handle.get(), &info) == 0) {
        error.report(last_error());
        return file_status(file_type::none);
    }
    // Other reparse points, such as the files of OneDrive, stand for nothing but themselves.
    FILE_ATTRIBUTE_TAG_INFO tag{};
    if (!follows_links && (info.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
        GetFileInformationByHandleEx(handle.get(), FileAttributeTagInfo, &tag, sizeof tag) != 0 &&
        IsReparseTagNameSurrogate(tag.ReparseTag)) {
        return file_status(file_type::symlink);
    }
    const bool is_folder = (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    return file_status(is_folder ? file_type::directory : file_type::regular);
}

std::optional<BY_HANDLE_FILE_INFORMATION> information_on(const path& file, ErrorTarget error) {
    BY_HANDLE_FILE_INFORMATION info{};
    const Handle handle = open_path(file, 0);
    if (handle && GetFileInformationByHandle(handle.get(), &info) != 0) return info;
    error.report(last_error());
    return std::nullopt;
}

std::uint64_t joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32U | low; }

}  // namespace

file_status status(const path& file, ErrorTarget error) { return status_of(file, true, error); }

file_status symlink_status(const path& file, ErrorTarget error) {
    return status_of(file, false, error);
}

bool equivalent(const path& a, const path& b, ErrorTarget error) {
    if (fs::is_other(a, error) || fs::is_other(b, error)) return false;
    const Handle first = open_path(a, 0), second = first ? open_path(b, 0) : nullptr;
    if (!second) {
        error.report(last_error());
        return false;
    }
    const std::string identity = platform::file_identity(first.get());
    if (!identity.empty()) return identity == platform::file_identity(second.get());
    return fs::fold_case(fs::canonical(a, error)) == fs::fold_case(fs::canonical(b, error));
}

std::uintmax_t file_size(const path& file, ErrorTarget error) {
    const auto info = information_on(file, error);
    if (!info) return UINTMAX_MAX;
    if ((info->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0)
        return joined(info->nFileSizeHigh, info->nFileSizeLow);
    error.report(std::make_error_code(std::errc::is_a_directory));
    return UINTMAX_MAX;
}

file_time_type last_write_time(const path& file, ErrorTarget error) {
    const auto info = information_on(file, error);
    if (!info) return file_time_type::min();
    // Windows counts tenths of a microsecond from 1601.
    using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
    constexpr std::chrono::sys_days epoch = std::chrono::year(1601) / 1 / 1;
    const FILETIME& time = info->ftLastWriteTime;
    const Ticks ticks(static_cast<std::int64_t>(joined(time.dwHighDateTime, time.dwLowDateTime)));
    return std::chrono::clock_cast<file_time_type::clock>(epoch + ticks);
}

path absolute(const path& file, ErrorTarget error) {
    const std::wstring full = platform::text_from([&](wchar_t* buffer, DWORD size) {
        return GetFullPathNameW(file.c_str(), size, buffer, nullptr);
    });
    if (full.empty()) error.report(std::make_error_code(std::errc::invalid_argument));
    return full;
}

path canonical(const path& file, ErrorTarget error) {
    if (fs::is_other(file, error)) return fs::absolute(file, error);
    const Handle handle = open_path(file, 0);
    if (!handle) {
        error.report(last_error());
        return {};
    }
    const std::wstring found = platform::text_from([&](wchar_t* buffer, DWORD size) {
        return GetFinalPathNameByHandleW(handle.get(), buffer, size, FILE_NAME_NORMALIZED);
    });
    // Some RAM disks and virtual drives cannot give the name.
    return found.empty() ? fs::absolute(file, error) : platform::ordinary_path(found);
}

path weakly_canonical(const path& file, ErrorTarget error) {
    const path full = fs::absolute(file, error);
    std::error_code missing;
    path found = fs::canonical(full, missing);
    if (!missing) return found;
    // The server of a network share is no folder, so the search for an existing one ends there.
    const path parent = full.parent_path();
    if (!full.has_relative_path() ||
        (starts_with_two_separators(full) && !starts_with_two_separators(parent))) {
        return full;
    }
    return fs::weakly_canonical(parent, error) / full.filename();
}

path follow_links(path file) { return fs::weakly_canonical(file); }

std::vector<path> names_in(const path& folder, ErrorTarget error) {
    std::vector<path> names;
    WIN32_FIND_DATAW entry{};
    const HANDLE start =
        FindFirstFileExW(platform::extended_path(folder / "*").c_str(), FindExInfoBasic, &entry,
                         FindExSearchNameMatch, nullptr, 0);
    if (start == INVALID_HANDLE_VALUE) {
        // The root of an empty drive has not even the entries "." and "..".
        if (GetLastError() != ERROR_FILE_NOT_FOUND) error.report(last_error());
        return names;
    }
    const std::unique_ptr<void, decltype(&FindClose)> search(start, FindClose);
    do {
        const std::wstring_view name = entry.cFileName;
        if (name != L"." && name != L"..") names.emplace_back(name);
    } while (FindNextFileW(search.get(), &entry) != 0);
    if (GetLastError() != ERROR_NO_MORE_FILES) error.report(last_error());
    return names;
}

path normal(const path& given) {
    const path result = given.lexically_normal();
    const bool is_lost = starts_with_two_separators(given) && !starts_with_two_separators(result);
    return is_lost ? path(L'\\' + result.native()) : result;
}

std::string portable_text(const path& given) {
    std::string text = given.string();
    std::ranges::replace(text, '\\', '/');
    return text;
}

path fold_case(const path& given) {
    std::wstring text = given.native();
    const auto size = static_cast<int>(text.size());
    LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, text.data(), size, text.data(), size,
                  nullptr, nullptr, 0);
    return text;
}

}  // namespace pumice::fs
