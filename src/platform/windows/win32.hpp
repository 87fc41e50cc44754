#pragma once

// What the files of this folder share: handles, errors, text and paths as Windows takes them.

// These ask for the declarations of Windows 10, version 1709.
#undef _WIN32_WINNT
#undef NTDDI_VERSION
#define _WIN32_WINNT 0x0A00
#define NTDDI_VERSION 0x0A000004
#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace pumice::platform {

struct HandleCloser {
    void operator()(HANDLE handle) const { CloseHandle(handle); }
};
/// A Handle owns an object of the kernel, or is null.
using Handle = std::unique_ptr<void, HandleCloser>;

/// Takes the result of a call that makes a handle. Either of the values that mean failure gives
/// null.
inline Handle own(HANDLE handle) {
    return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

/// Returns the error code for one of Windows' errors. A common one becomes a std::errc, and so has
/// the same message on every system. The messages of the others are UTF-8, with no final stop.
std::error_code error_code_of(DWORD error);
/// Returns the code of this thread's last error.
std::error_code last_error();

/// Returns the result of a call, or throws the std::system_error of its failure.
template <class Result>
Result checked(Result result) {
    if (!result) throw std::system_error(last_error());
    return result;
}

/// Returns a second handle of the same object, with the same access if `access` is 0. It is null if
/// that fails.
Handle duplicate(HANDLE handle, DWORD access = 0, bool inheritable = false);

/// These convert between UTF-8 and UTF-16. What is not valid becomes U+FFFD.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

/// Returns the text from a function that fills a buffer, or an empty string if that fails. `fill`
/// takes the buffer and its size, and returns the text's length, or at least the size if the buffer
/// is too small.
template <class Fill>
std::wstring text_from(const Fill& fill) {
    for (std::wstring text(MAX_PATH, L'\0');; text.resize(2 * text.size())) {
        const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
        if (length < text.size()) return text.substr(0, length);
    }
}

/// Returns a path in the absolute form that starts with "\\?\", in which it may be of any length
/// whatever the system's settings are.
std::wstring extended_path(const std::filesystem::path& path);
/// Returns a path without the prefix that `extended_path` adds.
std::filesystem::path ordinary_path(std::wstring_view path);

/// Opens a file or folder as CreateFileW does. Others may still read, write, rename and delete it,
/// as on a POSIX system. The result is null on failure.
Handle open_path(const std::filesystem::path& path, DWORD access, DWORD disposition = OPEN_EXISTING,
                 DWORD flags = FILE_FLAG_BACKUP_SEMANTICS);

/// Makes a file in the temporary folder that is deleted when its last handle is closed.
Handle open_nameless_file();

/// Returns the argument that makes a read, a write or a lock start at an offset.
OVERLAPPED position_at(std::uint64_t offset);

bool set_file_size(HANDLE file, std::uint64_t size);

/// Returns bytes that identify an open file on this machine, or none if its file system has no ids.
std::string file_identity(HANDLE file);

/// Calls `attempt` until it returns true, or for two seconds while its last error says that a file
/// is in use. Virus scanners and indexers open new files for a moment, and keep others out.
template <class Attempt>
bool retry_while_in_use(const Attempt& attempt, bool denial_means_in_use = false) {
    for (DWORD milliseconds = 1;; milliseconds *= 2) {
        if (attempt()) return true;
        const DWORD error = GetLastError();
        const bool in_use = error == ERROR_SHARING_VIOLATION ||
                            (denial_means_in_use && error == ERROR_ACCESS_DENIED);
        if (!in_use || milliseconds > 1024) return false;
        Sleep(milliseconds);
    }
}

/// Returns the DLL or program that holds this code, and keeps it loaded until the process ends.
HMODULE own_module();
/// Returns the path of a loaded DLL, or of the program if `module` is null.
std::filesystem::path path_of_module(HMODULE module);

/// Returns the absolute folders of the PATH. The current folder, where anyone who sends the user a
/// file could put a program or a DLL, is therefore not among them.
std::vector<std::filesystem::path> folders_on_path();

}  // namespace pumice::platform
