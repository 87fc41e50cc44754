#pragma once

// Parses and writes the header of a .npy file, which is the text of a Python dictionary.

#include <string>
#include <string_view>

#include "pumice/array.hpp"

namespace pumice::io {

struct NpyHeader {
    TypePtr element;
    Shape shape;
    bool fortran_order = false;
};

/// Parses a header, whose `text` is Latin-1 unless `utf8` is set. The message of an Error gives
/// only the reason; the caller adds the file's name.
NpyHeader parse_npy_header(std::string_view text, bool utf8);

/// Returns the type that NumPy spells with a code such as "<f4". It throws as the above does.
TypePtr parse_npy_scalar(std::string_view descr);

/// Returns the bytes that come before the data in the file of a row-major array: the magic string,
/// the version and the header. `element` must have no padding.
std::string npy_preamble(const Type& element, const Shape& shape);

inline constexpr std::string_view npy_magic = "\x93NUMPY";

}  // namespace pumice::io
