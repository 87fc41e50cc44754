#pragma once

#include <nanobind/nanobind.h>

#include "pumice/image_files.hpp"

namespace pumice::python {

/// Implements `file[key]`, which gives what NumPy would for the whole image. For integers and
/// slices it reads only the pages and rows that they select.
nanobind::object read_item(ImageFile& file, nanobind::handle key);

}  // namespace pumice::python
