#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "pumice/export.hpp"

namespace pumice {

/// The bytes of a file. An Error that names it if it cannot be read, and a LimitError if it is
/// larger than `limit`.
PUMICE_API std::string read_file(const std::filesystem::path& path, std::uint64_t limit);

/// Has `write` make a temporary file beside `path`, with the same extension, then renames it. If
/// `write` throws, `path` stays as it was.
PUMICE_API void replace_file(
    const std::filesystem::path& path,
    const std::function<void(const std::filesystem::path& temporary)>& write);

/// Writes these bytes through `replace_file`.
PUMICE_API void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace pumice
