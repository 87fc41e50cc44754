#pragma once

// Writes the files that --out names, each in the format of its extension.

#include <filesystem>
#include <span>
#include <string>

#include "data_formats.hpp"
#include "pumice/array.hpp"

namespace pumice::cli {

struct SavedArray {
    /// The name of the result, which a .npz file keeps.
    std::string name;
    /// "-" prints the array as JSON.
    std::filesystem::path path;
    Array array;
};

/// Saves all the outputs, or on an error none. Those with the same .npz file are saved together.
void save_all(std::span<const SavedArray> outputs);

/// Returns the format of an output file. Throws a UsageError if its extension names none.
DataFormat output_format_of(const std::filesystem::path& path);

/// Returns a path that is equal for all the names of one file, even one that does not exist yet.
/// It is only for comparing.
std::filesystem::path resolved(const std::filesystem::path& path);

}  // namespace pumice::cli
