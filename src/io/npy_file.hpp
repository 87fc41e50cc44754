#pragma once

#include <cstdint>

#include "platform/files.hpp"
#include "pumice/array.hpp"

namespace pumice::io {

/// NpyContents describes the array in a .npy file. `array` has the element type, shape and strides
/// but no data; `offset` and `size` locate the data in the file.
struct NpyContents {
    Array array;
    std::uint64_t offset, size;
};

/// Reads the header of a file that has just been opened, and checks that the file is long enough.
/// The message of an Error gives only the reason.
NpyContents read_npy_header(platform::File& file);

}  // namespace pumice::io
