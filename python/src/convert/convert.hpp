#pragma once

// Converts Python objects to pumice's values, and back. All of these functions need the GIL. An
// object that cannot be converted is a BindingError that gives the path to the offending part.

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "pumice/value.hpp"

namespace pumice::python {

namespace nb = nanobind;

/// Converts an object to a Value. It takes numbers and NumPy scalars (a complex one becomes an
/// Array of no dimensions); lists, tuples and ranges; mappings, dataclasses and named tuples;
/// `bytes`, `bytearray` and memoryviews of bytes (as Bytes); Resources; CUDA tensors; and whatever
/// `try_array` takes. Arrays are viewed, not copied. A Value that is made from mutable containers
/// gets a Receiver. Paths in messages start with `name`.
Value to_value(nb::handle object, std::string_view name = "value");

/// Views a NumPy array, a CPU tensor (DLPack), or an object with `__array__` or the buffer
/// protocol, and returns nothing for any other object. The view keeps the object alive, and may be
/// dropped without the GIL.
std::optional<Array> try_array(nb::handle object);
/// Views an object as `try_array` does, or else converts it with `numpy.asarray`, as a list needs.
Array to_array(nb::handle object);

/// Makes a NumPy array that shares the Array's memory and keeps its owner alive. An Array with no
/// owner is copied.
nb::object to_numpy(const Array& array);

/// Converts anything that `numpy.dtype` takes to a Type. A subarray dtype gives an array type.
TypePtr to_type(nb::handle dtype);
/// Converts a Type to a NumPy dtype. bfloat16 and the 8-bit floats become the types of `ml_dtypes`,
/// or unsigned integers if that is not installed.
nb::object to_dtype(const TypePtr& type);

/// Converts a Value to numbers, lists, dicts, `bytes` and NumPy arrays. `wrap`, if given, converts
/// each Resource.
nb::object to_python(const Value& value, nb::object (*wrap)(const Resource&) = nullptr);

}  // namespace pumice::python
