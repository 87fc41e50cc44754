#pragma once

// Converts the arguments of pumice.numpy. All of these functions need the GIL.

#include <nanobind/nanobind.h>

#include <optional>

#include "convert/arguments.hpp"
#include "pumice/numpy/arguments.hpp"

namespace pumice::python {

/// Converts a Buffer, a Python or NumPy number, a host array or nested lists, as NumPy would.
numpy::ArrayLike to_array_like(nb::handle object);
/// Converts None, an integer or a sequence of integers.
numpy::Axes to_axes(nb::handle object);
/// Converts anything that `numpy.dtype` takes, and that is a type of number.
Scalar to_scalar(nb::handle dtype);
std::optional<Scalar> to_optional_scalar(nb::handle dtype);

PUMICE_TYPE_HINT(ArrayLike, "typing.Any");
PUMICE_TYPE_HINT(AxesLike, "typing.SupportsIndex | collections.abc.Sequence[int] | None");

/// Returns `object` if it is a Buffer, and otherwise uploads it, to the device of `beside` if that
/// is given. This is for functions whose C++ parameter is a Buffer.
Buffer to_buffer(nb::handle object, const Buffer* beside = nullptr);

}  // namespace pumice::python
