#pragma once

// Python's side of DLPack: capsules, and the methods of the array API. These need the GIL.

#include <nanobind/nanobind.h>

#include <optional>

#include "pumice/buffer.hpp"

namespace pumice::python {

namespace nb = nanobind;

/// Converts another library's tensor with `from_dlpack`, and returns nothing for any other object.
/// The value keeps the tensor alive, and may be dropped without the GIL.
std::optional<Value> try_tensor(nb::handle object);

void bind_dlpack(nb::module_& module, nb::class_<Buffer, Resource>& buffer);

/// Returns whether an object is best reached through DLPack. pumice's resources, NumPy's arrays
/// and, since NumPy 2.6, its scalars speak DLPack too, but have direct conversions that take any
/// type.
bool is_foreign_tensor(nanobind::handle object);

}  // namespace pumice::python
