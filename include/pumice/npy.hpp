#pragma once

// Reads and writes NumPy's .npy files, versions 1 to 3: any byte order, C or Fortran order, plain
// or structured. Reading a file that is damaged, or that holds text, dates, complex numbers or
// objects, throws an Error that names the file.

#include <filesystem>
#include <string_view>

#include "pumice/array.hpp"
#include "pumice/export.hpp"
#include "pumice/value.hpp"

namespace pumice {

/// Reads the whole file into a writable array.
PUMICE_API Array load_npy(const std::filesystem::path& path);

/// Maps the file as a read-only array, whose pages are read as they are used. This suits files that
/// are larger than memory.
PUMICE_API Array map_npy(const std::filesystem::path& path);

/// Returns a view of the array in the bytes of a file. `name` is what messages call the file.
PUMICE_API Array parse_npy(const Bytes& file, std::string_view name);

/// Writes `array` through `replace_file`: row-major, in native byte order and without padding. No
/// full-size copy is made. bfloat16 and 8-bit floats, which the format lacks, are saved as unsigned
/// integers with the same bits.
PUMICE_API void save_npy(const std::filesystem::path& path, const Array& array);

/// Makes a file of zeros and maps it: what is written to the array goes to the file. It takes the
/// place of an old file at once, whose mappings keep the old contents. To keep the old file until
/// the array is filled, call this on the temporary path of `replace_file`.
PUMICE_API Array create_npy(const std::filesystem::path& path, const TypePtr& element,
                            const Shape& shape);

}  // namespace pumice
