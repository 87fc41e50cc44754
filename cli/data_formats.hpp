#pragma once

// The formats of the files that --in and --out name.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "support/paths.hpp"

namespace pumice::cli {

enum class DataFormat : std::uint8_t { npy, npz, json, csv, raw };

/// The extensions of `data_format_of`, for messages.
inline constexpr const char* data_extensions = ".npy, .npz, .json, .csv, .tsv, .txt, .bin or .raw";

/// Returns the format that a file's extension names, if any.
inline std::optional<DataFormat> data_format_of(const std::filesystem::path& path) {
    const std::string extension = extension_of(path);
    if (extension == ".npy") return DataFormat::npy;
    if (extension == ".npz") return DataFormat::npz;
    if (extension == ".json") return DataFormat::json;
    if (extension == ".csv" || extension == ".tsv" || extension == ".txt") return DataFormat::csv;
    if (extension == ".bin" || extension == ".raw") return DataFormat::raw;
    return std::nullopt;
}

}  // namespace pumice::cli
