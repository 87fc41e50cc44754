#pragma once

// Python's indexing, on a Buffer: integers, slices, member paths, `...` and tuples of these.

#include <nanobind/nanobind.h>

#include <cstdint>

#include "pumice/buffer.hpp"

namespace pumice::python {

/// The position that `index` means along the first dimension. An IndexError if there is none.
std::uint64_t position_in(const Buffer& buffer, nanobind::handle index);

/// The contents as NumPy holds them.
nanobind::object read_array(const Buffer& buffer);
/// A NumPy array as a Buffer of that origin gives it back: as it is, as a list or as bytes.
nanobind::object in_form_of(Buffer::Origin origin, nanobind::object array);

nanobind::object get_item(const Buffer& buffer, nanobind::handle key);
void set_item(const Buffer& buffer, nanobind::handle key, nanobind::handle value);

}  // namespace pumice::python
