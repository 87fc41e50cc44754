#pragma once

// The parts of NumPy that the conversions share. Only arrays.cpp uses NumPy's C API.

#include <nanobind/nanobind.h>

namespace pumice::python {

namespace nb = nanobind;

/// Numpy holds the `numpy` module, and the classes that arguments are tested against.
struct Numpy {
    nb::handle module;
    PyTypeObject *ndarray, *boolean, *integer, *floating;
};

/// Loads NumPy's C API on first use. Raises an ImportError if the installed NumPy is not
/// binary-compatible with the one that pumice was built with.
const Numpy& numpy();

}  // namespace pumice::python
