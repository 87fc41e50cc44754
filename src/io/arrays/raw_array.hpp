#pragma once

// Reads and writes boxes of an uncompressed array in a file. Bytes are moved at offsets rather than
// through a mapping, whose pages would count as the process's memory once they were touched.

#include <cstdint>

#include "platform/files.hpp"
#include "pumice/array.hpp"

namespace pumice::io {

/// A RawArray is an array that lies in an open file.
struct RawArray {
    platform::File file;
    /// The position of the first element in the file.
    std::uint64_t offset = 0;
    /// The element type, shape and strides, with no data. No stride is negative.
    Array layout;

    /// These move the box that has the shape of `values` and begins at the index `start`. They
    /// convert as `Array::copy_to` does. An error is a std::system_error, or gives only the reason.
    void read(const Shape& start, const Array& values) const;
    void write(const Shape& start, const Array& values) const;
};

}  // namespace pumice::io
