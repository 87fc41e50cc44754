#pragma once

// Prepares the right-hand side of an assignment for the elements of its target.

#include <variant>

#include "array/array.hpp"
#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// A Source is something to assign: a number, a Buffer, or any other Value, which is host data.
using Source = std::variant<Number, Buffer, Value>;
Source source_of(const ArrayLike& value);
Source source_in(const Value& value);

/// Converts a number for the elements of `target`. Throws if an integer or a boolean cannot hold
/// it.
array::Constant constant_for(const Buffer& target, const Number& number);
/// Returns a number as `Buffer::write` takes it for `target`.
Value value_for(const Buffer& target, const Number& number);

/// Returns the shape of a source, as an array of the elements of `target`.
Shape shape_of(const Source& source, const Buffer& target);
/// Returns whether an assignment broadcasts this shape, in which leading axes of 1 may be extra.
bool fits_shape(const Shape& values, const Shape& target);
/// Returns `values` with at most the dimensions of `target`. Throws a ValueError unless they fit.
Buffer fitted(const Buffer& values, const Shape& target);

/// Puts a source on the device in its own shape, with the elements of `target`.
Buffer staged(const Source& source, const Buffer& target);

/// Writes host data to a view. Data that has to be broadcast is uploaded only once.
void write_from_host(const Buffer& target, const Value& value);

}  // namespace pumice::numpy
