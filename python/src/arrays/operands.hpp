#pragma once

// Converts several operands of one function to Buffers on one device. It needs the GIL.

#include <nanobind/nanobind.h>

#include <optional>
#include <utility>

#include "arrays/arguments.hpp"
#include "pumice/error.hpp"

namespace pumice::python {

/// Converts two operands. One that is on the host goes to the device of the other.
inline std::pair<Buffer, Buffer> to_buffer_pair(nb::handle a, nb::handle b) {
    return {to_buffer(a, buffer_in(b)), to_buffer(b, buffer_in(a))};
}

/// Converts an `out` argument, which is a Buffer or None.
inline std::optional<Buffer> to_out(nb::handle out) {
    if (out.is_none()) return {};
    if (const Buffer* buffer = buffer_in(out)) return *buffer;
    throw TypeError("'out' must be a Buffer, not " + type_name_of(out) + ".");
}

inline std::optional<Buffer> to_optional_buffer(nb::handle object, const Buffer& beside) {
    return object.is_none() ? std::nullopt : std::optional(to_buffer(object, &beside));
}

}  // namespace pumice::python
