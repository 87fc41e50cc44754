#pragma once

// The part of `replace_file` that concerns folders. A Zarr array is a folder that stands for one
// file, and is the only kind of folder that pumice replaces.

#include <filesystem>

namespace pumice {

/// Returns "a.zarr" for "a.zarr/", which is how a shell completes the name of a folder.
std::filesystem::path without_final_separator(const std::filesystem::path& path);

/// Returns whether `path` has the extension .zarr, with or without a final separator.
bool is_zarr_name(const std::filesystem::path& path);

/// Throws unless the folder has a Zarr name, and holds either nothing or only a Zarr array. For a
/// Zarr name the exception is an Error that gives the reason, and otherwise a std::system_error.
void require_replaceable_folder(const std::filesystem::path& path);

/// Renames the folder `from` to `to`. What was at `to` is left at `from`, for the caller to remove.
/// If this throws, nothing has been lost.
void move_folder(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace pumice
