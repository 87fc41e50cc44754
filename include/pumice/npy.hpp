#pragma once

// NumPy's .npy files, versions 1 to 3: any byte order, C or Fortran order, plain or structured.
// A file that is damaged, or holds text, dates, complex numbers or objects, is an Error naming it.

#include <filesystem>

#include "pumice/array.hpp"

namespace pumice {

/// Reads the whole file into a writable array.
Array load_npy(const std::filesystem::path& path);

/// A read-only array whose pages are read as they are used, for files larger than memory.
Array map_npy(const std::filesystem::path& path);

/// Writes through `replace_file`. An array of any strides is saved with no full-size copy.
void save_npy(const std::filesystem::path& path, const Array& array);

/// Makes a file of zeros and maps it: what is written to the array goes to the file. To replace a
/// file safely, call this on the temporary path of `replace_file`.
Array create_npy(const std::filesystem::path& path, const TypePtr& element, const Shape& shape);

}  // namespace pumice
