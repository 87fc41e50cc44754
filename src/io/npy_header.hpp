#pragma once

// The header of a .npy file: a Python dictionary, as text.

#include <string>
#include <string_view>

#include "pumice/array.hpp"

namespace pumice::layout {

struct NpyHeader {
    TypePtr element;
    Shape shape;
    bool fortran_order = false;
};

/// `text` is Latin-1 unless `utf8`. The message of an Error gives only the reason.
NpyHeader parse_npy_header(std::string_view text, bool utf8);

/// Everything that comes before the data of a row-major array. `element` has no padding.
std::string npy_preamble(const Type& element, const Shape& shape);

inline constexpr std::string_view npy_magic = "\x93NUMPY";

}  // namespace pumice::layout
