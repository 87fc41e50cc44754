#pragma once

// NumPy's .npy files, versions 1 to 3: any byte order, C or Fortran order, plain or structured.
// A file that is damaged, or holds text, dates, complex numbers or objects, is an Error naming it.

#include <filesystem>

#include "pumice/array.hpp"
#include "pumice/export.hpp"

namespace pumice {

/// Reads the whole file into a writable array.
PUMICE_API Array load_npy(const std::filesystem::path& path);

/// A read-only array whose pages are read as they are used, for files larger than memory.
PUMICE_API Array map_npy(const std::filesystem::path& path);

/// Writes through `replace_file`: row-major, in native byte order and without padding, with no
/// full-size copy. bfloat16 and 8-bit floats, which the format lacks, are saved as unsigned bits.
PUMICE_API void save_npy(const std::filesystem::path& path, const Array& array);

/// Makes a file of zeros and maps it: what is written to the array goes to the file. To replace a
/// file safely, call this on the temporary path of `replace_file`.
PUMICE_API Array create_npy(const std::filesystem::path& path, const TypePtr& element,
                            const Shape& shape);

}  // namespace pumice
