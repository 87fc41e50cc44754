// The functions of pumice::fs that create, change, remove and rename files.

#include "platform/filesystem.hpp"

#include <algorithm>
#include <cstddef>

#include "platform/windows/win32.hpp"

namespace pumice::fs {
namespace {

using platform::extended_path;
using platform::Handle;
using platform::last_error;
using platform::open_path;
using platform::retry_while_in_use;

/// Opens a file, a folder or a link itself, in order to rename or delete it.
Handle open_entry(const path& file) {
    return open_path(file, DELETE, OPEN_EXISTING,
                     FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
}

bool try_to_remove(const path& file) {
    const Handle entry = open_entry(file);
    if (!entry) return false;
    // NTFS can take the name away at once. Elsewhere it stays until the file's last handle closes.
    FILE_DISPOSITION_INFO_EX now{FILE_DISPOSITION_FLAG_DELETE |
                                 FILE_DISPOSITION_FLAG_POSIX_SEMANTICS};
    if (SetFileInformationByHandle(entry.get(), FileDispositionInfoEx, &now, sizeof now) != 0)
        return true;
    FILE_DISPOSITION_INFO later{TRUE};
    return SetFileInformationByHandle(entry.get(), FileDispositionInfo, &later, sizeof later) != 0;
}

bool move(const path& from, const path& to, DWORD flags = 0) {
    const std::wstring source = extended_path(from), target = extended_path(to);
    return MoveFileExW(source.c_str(), target.c_str(), flags) != 0;
}

/// Replaces a file in one step even if it is open, which NTFS can do.
bool replace_open_file(const path& from, const path& to) {
    const Handle entry = open_entry(from);
    if (!entry) return false;
    const std::wstring name = extended_path(to);
    const std::size_t name_bytes = name.size() * sizeof(wchar_t);
    std::vector<std::byte> bytes(sizeof(FILE_RENAME_INFO) + name_bytes);
    auto* request = reinterpret_cast<FILE_RENAME_INFO*>(bytes.data());
    request->Flags = FILE_RENAME_FLAG_REPLACE_IF_EXISTS | FILE_RENAME_FLAG_POSIX_SEMANTICS;
    request->FileNameLength = static_cast<DWORD>(name_bytes);
    std::ranges::copy(name, request->FileName);
    return SetFileInformationByHandle(entry.get(), FileRenameInfoEx, request,
                                      static_cast<DWORD>(bytes.size())) != 0;
}

/// Replaces a file by first renaming it, which works on every file system, and for a mapped file.
bool replace_in_two_steps(const path& from, const path& to) {
    // Between the steps the old file lies beside its place, where no clean-up removes it if the
    // process is killed.
    path aside = to, rest = from;
    aside += L".old-" + from.stem().native();
    rest += L".old";
    if (!fs::move(to, aside)) return false;
    if (!fs::move(from, to, MOVEFILE_REPLACE_EXISTING)) {
        const DWORD error = GetLastError();
        // This fails if another writer's file has taken the place, which makes the old one
        // obsolete.
        if (!fs::move(aside, to) && GetLastError() == ERROR_ALREADY_EXISTS) try_to_remove(aside);
        SetLastError(error);
        return false;
    }
    try_to_remove(fs::move(aside, rest) ? rest : aside);
    return true;
}

bool try_to_rename(const path& from, const path& to) {
    if (fs::move(from, to, MOVEFILE_REPLACE_EXISTING)) return true;
    // A target that is open gives a denial. If the source is in use, the target must stay in place.
    const DWORD error = GetLastError();
    std::error_code unknown;
    if (error == ERROR_ACCESS_DENIED && fs::is_regular_file(from, unknown) &&
        fs::is_regular_file(to, unknown)) {
        return replace_open_file(from, to) || replace_in_two_steps(from, to);
    }
    SetLastError(error);
    return false;
}

}  // namespace

bool create_directory(const path& folder, ErrorTarget error) {
    if (CreateDirectoryW(extended_path(folder).c_str(), nullptr) != 0) return true;
    const std::error_code failure = last_error();
    if (std::error_code unknown; !fs::is_directory(folder, unknown)) error.report(failure);
    return false;
}

bool create_directories(const path& folder, ErrorTarget error) {
    path full = fs::absolute(folder, error);
    if (!full.has_filename()) full = full.parent_path();
    std::error_code unknown;
    if (fs::is_directory(full, unknown)) return false;
    if (full.has_relative_path()) fs::create_directories(full.parent_path(), unknown);
    return fs::create_directory(full, error);
}

void permissions(const path& file, perms allowed, ErrorTarget error) {
    const std::wstring name = extended_path(file);
    const DWORD old = GetFileAttributesW(name.c_str());
    const DWORD wanted = (allowed & perms::owner_write) == perms::none
                             ? old | FILE_ATTRIBUTE_READONLY
                             : old & ~DWORD{FILE_ATTRIBUTE_READONLY};
    if (old == INVALID_FILE_ATTRIBUTES || SetFileAttributesW(name.c_str(), wanted) == 0)
        error.report(last_error());
}

void copy_permissions(const path& source, const path& target) {
    const std::wstring from = extended_path(source), to = extended_path(target);
    DWORD size = 0;
    GetFileSecurityW(from.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
    std::vector<std::byte> access(size);
    if (GetFileSecurityW(from.c_str(), DACL_SECURITY_INFORMATION, access.data(), size, &size) == 0)
        return;
    // Without this request, the list would no longer follow changes to that of its folder.
    SetSecurityDescriptorControl(access.data(), SE_DACL_AUTO_INHERIT_REQ, SE_DACL_AUTO_INHERIT_REQ);
    SetFileSecurityW(to.c_str(), DACL_SECURITY_INFORMATION, access.data());
}

void resize_file(const path& file, std::uintmax_t size, ErrorTarget error) {
    const Handle handle = open_path(file, GENERIC_WRITE);
    if (!handle || !platform::set_file_size(handle.get(), size)) error.report(last_error());
}

bool remove(const path& file, ErrorTarget error) {
    if (retry_while_in_use([&] { return try_to_remove(file); })) return true;
    const std::error_code failure = last_error();
    if (failure != std::errc::no_such_file_or_directory) error.report(failure);
    return false;
}

void remove_all(const path& file, ErrorTarget error) {
    if (fs::is_directory(fs::symlink_status(file, error))) {
        for (const path& name : fs::names_in(file, error)) fs::remove_all(file / name, error);
    }
    fs::remove(file, error);
}

void rename(const path& from, const path& to, ErrorTarget error) {
    // A folder that has an open file in it cannot be renamed, and gives a denial too.
    constexpr bool denial_means_in_use = true;
    if (!retry_while_in_use([&] { return try_to_rename(from, to); }, denial_means_in_use))
        error.report(last_error());
}

}  // namespace pumice::fs
