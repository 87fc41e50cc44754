#pragma once

// Reads and writes NumPy's .npz files, which are zip archives of .npy files.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pumice/export.hpp"
#include "pumice/value.hpp"

namespace pumice {

/// An NpzFile gives the arrays of an archive, compressed or not, by name. Its errors name the file.
class PUMICE_API NpzFile {
public:
    /// Maps a file, and reads its list of arrays.
    explicit NpzFile(const std::filesystem::path& path);
    /// Takes the bytes of a file, which messages call `name`.
    NpzFile(Bytes file, std::string name);

    /// Returns the names of the arrays, in the order of the archive.
    const std::vector<std::string>& names() const { return names_; }
    /// Reads one array into memory. For an unknown name, the Error lists those that there are.
    Array read(std::string_view name) const;

private:
    struct Entry {
        std::uint64_t index, size;
    };

    Bytes file_;
    std::string file_name_;
    std::vector<std::string> names_;
    std::vector<Entry> entries_;
};

/// Writes arrays uncompressed, each as `save_npy` would, through `replace_file`.
PUMICE_API void save_npz(const std::filesystem::path& path,
                         const std::vector<std::pair<std::string, Array>>& arrays);

}  // namespace pumice
