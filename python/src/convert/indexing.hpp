#pragma once

// Implements `buffer[key]` and iteration. What a key means is in pumice/numpy/indexing.hpp.

#include <nanobind/nanobind.h>

#include <cstdint>

#include "pumice/buffer.hpp"
#include "pumice/numpy/indexing.hpp"

namespace pumice::python {

/// Resolves an index, which may be negative, along the first dimension. Raises an IndexError if it
/// is out of range.
std::uint64_t resolve_index(const Buffer& buffer, nanobind::handle index);

/// Reads a Buffer into a new NumPy array.
nanobind::object read_array(const Buffer& buffer);
/// Converts an array that was read from a Buffer to the kind of object that the Buffer was made
/// from: an array, a list or bytes.
nanobind::object as_original_kind(Buffer::Origin origin, nanobind::object array);

/// Converts what stands between the brackets of `buffer[key]`.
numpy::Key to_key(nanobind::handle key);

nanobind::object get_item(const Buffer& buffer, nanobind::handle key);
void set_item(const Buffer& buffer, nanobind::handle key, nanobind::handle value);
/// Returns an iterator along the first dimension of a Buffer. It reads a vector once, and gives
/// views of anything larger.
nanobind::object iterate(nanobind::handle buffer);

}  // namespace pumice::python
