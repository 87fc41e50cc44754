#pragma once

// Checks of arguments that all of this layer's functions share. `function` is for messages.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// Returns the type of a Buffer's elements. Throws a TypeError if they are structs.
Scalar scalar_of(std::string_view function, const Buffer& x);

/// Returns an axis counted from the first. Throws an AxisError if there is no such axis.
std::size_t resolve_axis(std::string_view function, std::int64_t axis, std::size_t ndim);
/// Returns a mask with the bit of each axis set. Throws a ValueError if one is repeated.
std::uint64_t axis_mask(std::string_view function, const Axes& axes, std::size_t ndim);

/// Widens `shape` so that `other` broadcasts to it, or throws a ValueError that gives both.
void broadcast_with(std::string_view function, Shape& shape, const Shape& other);

/// Throws a BindingError unless `x` is on `device`.
void require_device(std::string_view function, const Buffer& x, const Device& device);

}  // namespace pumice::numpy
