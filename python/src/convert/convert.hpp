#pragma once

// Python objects as pumice's values, and back. All of these need the GIL. An object that cannot be
// converted is a BindingError that says where in it the fault lies.

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "pumice/value.hpp"

namespace pumice::python {

namespace nb = nanobind;

/// Numbers and NumPy scalars; lists, tuples and ranges; mappings, dataclasses and named tuples;
/// `bytes`, `bytearray` and memoryviews of bytes (as Bytes); Resources; CUDA tensors; and whatever
/// `try_array` takes. Arrays are viewed, not copied. `name` starts the path in messages.
Value to_value(nb::handle object, std::string_view name = "value");

/// A view of a NumPy array, a CPU tensor (DLPack), or an object with `__array__` or the buffer
/// protocol. It keeps the object alive, and may be dropped without the GIL.
std::optional<Array> try_array(nb::handle object);
/// As `try_array`; anything else, such as a list, goes through `numpy.asarray`.
Array to_array(nb::handle object);

/// A NumPy array on the same memory, which keeps the owner alive. An Array with no owner is copied.
nb::object to_numpy(const Array& array);

/// From anything that `numpy.dtype` takes. A subarray dtype gives an array type.
TypePtr to_type(nb::handle dtype);
/// bfloat16 and the 8-bit floats are those of `ml_dtypes`, or unsigned integers without it.
nb::object to_dtype(const TypePtr& type);

/// Numbers, lists, dicts, `bytes` and NumPy arrays. A Resource goes through `wrap`, if it is given.
nb::object to_python(const Value& value, nb::object (*wrap)(const Resource&) = nullptr);

}  // namespace pumice::python
