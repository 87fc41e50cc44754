#pragma once

// The namespace pumice::fs is the part of std::filesystem that pumice uses, and a few additions.
//
// On POSIX systems, the standard's names are the standard library's own functions. Windows has its
// own versions, since MinGW's library knows nothing of links, network shares, paths of more than
// 260 characters or fractions of a second. So code that looks at the disk must use these, and not
// those of std::filesystem.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <system_error>
#include <vector>

namespace pumice::fs {

using std::filesystem::current_path;
using std::filesystem::file_status;
using std::filesystem::file_time_type;
using std::filesystem::path;
using std::filesystem::perms;
using std::filesystem::temp_directory_path;

/// An ErrorTarget says how a function reports a failure: in the error code that it was made from,
/// or else by throwing a std::system_error.
class ErrorTarget {
public:
    ErrorTarget() = default;
    // NOLINTNEXTLINE(google-explicit-constructor): callers pass a code as to std::filesystem.
    ErrorTarget(std::error_code& code) : code_(&code) { code.clear(); }

    /// Does nothing if `error` is no error.
    void report(std::error_code error) const {
        if (!error) return;
        if (code_ == nullptr) throw std::system_error(error);
        *code_ = error;
    }

private:
    std::error_code* code_ = nullptr;
};

/// Returns the names of a folder's entries, in no particular order.
std::vector<path> names_in(const path& folder, ErrorTarget error = {});

/// Calls `visit` with the path of each entry of a folder and of its subfolders, and its depth from
/// 0. A subfolder is entered only if `visit` returns true for it, and never through a link.
void walk(const path& folder, const std::function<bool(const path&, std::size_t)>& visit,
          ErrorTarget error = {});

/// Returns the canonical path of the file that writing to `file` changes or creates.
path follow_links(path file);

/// Returns `given.lexically_normal()`, but keeps the two separators that start a network path.
path normal(const path& given);

/// Returns a path as text with '/' between its parts, which every system can read back.
std::string portable_text(const path& given);

/// Returns a path that is equal for all the spellings of `given` that differ only in case, on a
/// system whose file names ignore case. It is for comparing, and not for opening.
path fold_case(const path& given);

/// Gives `target` the permissions of `source`, if it can.
void copy_permissions(const path& source, const path& target);

}  // namespace pumice::fs

#ifdef _WIN32
#include "platform/windows/filesystem.hpp"
#else
#include "platform/posix/filesystem.hpp"
#endif
