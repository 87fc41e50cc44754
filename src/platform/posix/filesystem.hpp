#pragma once

// The functions of std::filesystem that pumice::fs has. windows/filesystem.hpp has the same names.

#include <filesystem>

namespace pumice::fs {

using std::filesystem::absolute;
using std::filesystem::canonical;
using std::filesystem::create_directories;
using std::filesystem::create_directory;
using std::filesystem::equivalent;
using std::filesystem::exists;
using std::filesystem::file_size;
using std::filesystem::is_directory;
using std::filesystem::is_fifo;
using std::filesystem::is_other;
using std::filesystem::is_regular_file;
using std::filesystem::is_socket;
using std::filesystem::is_symlink;
using std::filesystem::last_write_time;
using std::filesystem::permissions;
using std::filesystem::remove;
using std::filesystem::remove_all;
using std::filesystem::rename;
using std::filesystem::resize_file;
using std::filesystem::status;
using std::filesystem::symlink_status;
using std::filesystem::weakly_canonical;

}  // namespace pumice::fs
