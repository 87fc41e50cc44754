#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "pumice/export.hpp"

namespace pumice {

/// Returns the bytes of a file. Throws an Error that names the file if it cannot be read, and a
/// LimitError if it is larger than `limit` bytes.
PUMICE_API std::string read_file(const std::filesystem::path& path, std::uint64_t limit);

/// Replaces a file safely: calls `write` to fill a temporary file with the same extension, then
/// renames that to `path`. If `write` throws, `path` stays as it was, and an Error names `path`.
/// If the process is killed, the next replacement in that folder removes the temporary file.
/// If `path` ends in .zarr, `write` may put a folder in the temporary file's place. That replaces
/// an empty folder or a Zarr array, but no other folder.
PUMICE_API void replace_file(
    const std::filesystem::path& path,
    const std::function<void(const std::filesystem::path& temporary)>& write);

/// Writes `bytes` to a file, through `replace_file`.
PUMICE_API void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace pumice
