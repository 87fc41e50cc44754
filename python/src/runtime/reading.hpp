#pragma once

// The methods that Buffer and Texture share, for reading into a NumPy array.

#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "support/text.hpp"

namespace pumice::python {

/// Implements `numpy(out=None)`.
template <class Handle>
NumpyArray read_numpy(const Handle& resource, const std::optional<NumpyArray>& out) {
    if (!out) return NumpyArray(to_numpy(without_gil([&] { return resource.read(); })));
    const std::optional<Array> destination =
        nb::isinstance<Resource>(*out) ? std::nullopt : try_array(*out);
    if (!destination) {
        throw nb::type_error(
            text::cat("out must be an array, not ", type_name_of(*out), ".").c_str());
    }
    without_gil([&] { resource.read_into(*destination); });
    return *out;
}

/// Implements `__array__(dtype=None, copy=None)`.
template <class Handle>
NumpyArray as_array(const Handle& resource, const DTypeLike& dtype, std::optional<bool> copy) {
    if (copy == false) {
        throw nb::value_error("The data is on a device, so its array is always a copy.");
    }
    NumpyArray array = read_numpy(resource, {});
    if (dtype.is_none()) return array;
    return NumpyArray(array.attr("astype")(dtype, nb::arg("copy") = false));
}

}  // namespace pumice::python
