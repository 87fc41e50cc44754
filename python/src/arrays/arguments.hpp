#pragma once

// Converts the arguments of pumice.numpy. All of these functions need the GIL.

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "pumice/numpy/arguments.hpp"
#include "pumice/numpy/dtypes.hpp"

namespace pumice::python {

/// Returns the Buffer inside a Python object, or null if it is no Buffer.
const Buffer* buffer_in(nb::handle object);
PUMICE_TYPE_HINT(BufferObject, "pumice.Buffer");
/// Returns `given` if it holds this very Buffer, and otherwise a new object.
BufferObject same_or_new(nb::handle given, Buffer buffer);

/// Converts a Python or NumPy number, and returns nothing for any other object.
std::optional<numpy::Number> try_number(nb::handle object);
/// Converts a Buffer, a Python or NumPy number, a host array or nested lists, as NumPy would.
numpy::ArrayLike to_array_like(nb::handle object);
/// Converts None, an integer or a sequence of integers.
numpy::Axes to_axes(nb::handle object);
/// Converts anything that `numpy.dtype` takes, and that is a type of number.
Scalar to_scalar(nb::handle dtype);
std::optional<Scalar> to_optional_scalar(nb::handle dtype);
/// Converts "no", "equiv", "safe", "same_kind" or "unsafe".
numpy::Casting to_casting(std::string_view name);

/// Converts as `to_array_like` does, but a host value straight to `dtype`, if one is given. So a
/// list of integers can become floats, however large they are.
numpy::ArrayLike to_array_like(nb::handle object, std::optional<Scalar> dtype);

/// Returns an attribute of pumice.numpy, for a binding that only forwards to another.
nb::object array_function(const char* name);

PUMICE_TYPE_HINT(ArrayLike, "typing.Any");
PUMICE_TYPE_HINT(AxesLike, "typing.SupportsIndex | collections.abc.Sequence[int] | None");

/// Returns `object` if it is a Buffer, and otherwise uploads it, to the device of `beside` if that
/// is given. This is for functions whose C++ parameter is a Buffer.
Buffer to_buffer(nb::handle object, const Buffer* beside = nullptr);

}  // namespace pumice::python
