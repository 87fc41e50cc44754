#pragma once

// Converts the operands of a function to Buffers on one device, and delivers its result. All of
// these functions need the GIL.

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <utility>

#include "arrays/arguments.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/products.hpp"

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

/// Converts None, or one number. If that is in a Buffer, this waits for the device.
inline std::optional<numpy::Number> to_optional_number(nb::handle object, const char* name) {
    if (object.is_none()) return {};
    const nb::object number = nb::hasattr(object, "__array__")
                                  ? nb::object(object.attr("__array__")()[nb::tuple()])
                                  : nb::borrow(object);
    if (std::optional<numpy::Number> converted = try_number(number)) return converted;
    throw TypeError(std::string("'") + name + "' must be one number.");
}

/// Computes a result without the GIL, and stores it in `out`, of its shape, unless that is None.
template <class Compute>
BufferObject deliver(nb::handle out, const Compute& compute) {
    const std::optional<Buffer> target = to_out(out);
    return same_or_new(out, without_gil([&] {
                           return target ? numpy::store_product(compute(), *target) : compute();
                       }));
}

}  // namespace pumice::python
