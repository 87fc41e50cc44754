#pragma once

// Files and streams as plain bytes, which bind to a shader as they are.

#include <cstdint>
#include <filesystem>

#include "pumice/export.hpp"
#include "pumice/value.hpp"

namespace pumice {

/// The most bytes that are read from a pipe or a device, whose end cannot be known beforehand.
inline constexpr std::uint64_t max_stream_size = std::uint64_t{1} << 30;

/// Maps a file as read-only bytes, or reads a pipe to its end. An Error names the file.
PUMICE_API Bytes load_bytes(const std::filesystem::path& path);

/// Reads standard input to its end, as read-only bytes.
PUMICE_API Bytes read_standard_input();

}  // namespace pumice
