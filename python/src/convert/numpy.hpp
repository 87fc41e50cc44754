#pragma once

// What the conversion files need of NumPy. Its C interface is reached through the table that it
// publishes, and is fixed for all of NumPy 2, so building needs none of its headers.

#include <nanobind/nanobind.h>

#include <memory>

namespace pumice::python {

namespace nb = nanobind;

/// The leading fields of an ndarray.
struct ArrayObject {
    PyObject head;
    char* data;
    int rank;
    Py_ssize_t* shape;
    Py_ssize_t* strides;
    PyObject* base;
    PyObject* dtype;
    int flags;

    static constexpr int owns_data = 0x4;
    static constexpr int writable = 0x400;
};

struct Numpy {
    nb::handle module;
    PyTypeObject *ndarray, *boolean, *integer, *floating;
    /// Takes over the reference to `dtype`.
    PyObject* (*new_array)(PyTypeObject* type, PyObject* dtype, int rank, const Py_ssize_t* shape,
                           const Py_ssize_t* strides, void* data, int flags, PyObject* parent);
    /// Takes over the reference to `base`.
    int (*set_base)(PyObject* array, PyObject* base);
};

/// Imports NumPy on first use.
const Numpy& numpy();

/// Keeps an object alive for an Array. It may be dropped on any thread, at any time.
std::shared_ptr<void> keep_alive(nb::handle object);

}  // namespace pumice::python
