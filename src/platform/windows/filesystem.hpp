#pragma once

// Windows' versions of the functions of std::filesystem that pumice::fs has. They take paths of any
// length, and on network shares. A junction counts as a symbolic link. Include
// platform/filesystem.hpp, and not this header.

#include <cstdint>
#include <filesystem>

namespace pumice::fs {

/// A missing file is no error here: its status says so.
file_status status(const path& file, ErrorTarget error = {});
file_status symlink_status(const path& file, ErrorTarget error = {});

#define PUMICE_STATUS_TEST(name, status_of)                                \
    inline bool name(file_status it) { return std::filesystem::name(it); } \
    inline bool name(const path& file, ErrorTarget error = {}) {           \
        return std::filesystem::name(status_of(file, error));              \
    }
PUMICE_STATUS_TEST(exists, fs::status)
PUMICE_STATUS_TEST(is_directory, fs::status)
PUMICE_STATUS_TEST(is_fifo, fs::status)
PUMICE_STATUS_TEST(is_other, fs::status)
PUMICE_STATUS_TEST(is_regular_file, fs::status)
PUMICE_STATUS_TEST(is_socket, fs::status)
PUMICE_STATUS_TEST(is_symlink, fs::symlink_status)
#undef PUMICE_STATUS_TEST

bool equivalent(const path& a, const path& b, ErrorTarget error = {});
std::uintmax_t file_size(const path& file, ErrorTarget error = {});
file_time_type last_write_time(const path& file, ErrorTarget error = {});

path absolute(const path& file, ErrorTarget error = {});
path canonical(const path& file, ErrorTarget error = {});
path weakly_canonical(const path& file, ErrorTarget error = {});

bool create_directory(const path& folder, ErrorTarget error = {});
bool create_directories(const path& folder, ErrorTarget error = {});
/// Only sets or clears the read-only attribute. Access lists are left as they are.
void permissions(const path& file, perms allowed, ErrorTarget error = {});
void resize_file(const path& file, std::uintmax_t size, ErrorTarget error = {});

/// These wait for up to two seconds if another program is using the file.
bool remove(const path& file, ErrorTarget error = {});
void remove_all(const path& file, ErrorTarget error = {});
/// Also replaces a file that is open or mapped, if those who use it allow it to be renamed, as
/// pumice does. They keep its old contents. If Windows does not let that file be deleted yet, it is
/// left at `from` with ".old" appended.
void rename(const path& from, const path& to, ErrorTarget error = {});

}  // namespace pumice::fs
