#pragma once

// Stores a shader's results in the Python lists, dicts and dataclasses that are bound to it.

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>

#include "pumice/value.hpp"

namespace pumice::python {

namespace nb = nanobind;

/// Returns whether the items or fields of a container can be assigned to.
bool is_mutable(nb::handle container);

/// Returns the names of the fields of a named tuple or a dataclass instance, and None for any other
/// object.
nb::object field_names_of(nb::handle object);

/// Makes the Receiver for a container that `to_value` takes, and that is mutable or holds something
/// mutable. It keeps the container alive, and may be used and dropped without the GIL.
std::shared_ptr<Receiver> make_receiver(nb::handle container, std::string_view name);

}  // namespace pumice::python
