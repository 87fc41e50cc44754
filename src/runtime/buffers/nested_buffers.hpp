#pragma once

// An element or a slice of a Buffer is a Buffer, so Buffers turn up inside the lists and records
// that are given for host data. Each stands for its values, unless it is given for a pointer.

#include <functional>
#include <optional>

#include "layout/packing/axes.hpp"
#include "pumice/buffer.hpp"
#include "pumice/value.hpp"

namespace pumice::runtime {

/// Returns whether a Buffer has no dimensions, and holds a scalar.
bool is_one_number(const Buffer& buffer);
/// Returns whether there is a pointer anywhere in a type.
bool has_pointers(const Type& type);

/// Returns whether a value is a Buffer, or has one inside it.
bool has_buffers(const Value& value);

/// Reads a Buffer, as a number if it is one, and otherwise as an Array.
Value host_value_of(const Buffer& buffer);
/// Returns the value, or the record, with `host_value_of` each Buffer in that Buffer's place.
Value with_buffers_read(const Value& value);
Record with_buffers_read(Record record);

/// Returns zeros that layout::Packing takes wherever it would take `host_value_of(buffer)`.
Value placeholder_for(const Buffer& buffer);

/// Calls `replace` for each Buffer in `value` that stands for its values, with where those go in
/// `place`'s block. Returns `value` with the results in their places, or nothing if there are none.
/// Throws a BindingError if `value` does not fit `place`.
std::optional<Value> replace_data_buffers(
    const Layout& place, const Value& value,
    const std::function<Value(const Buffer&, const layout::Elements&)>& replace);

/// Returns `value`, with its Receiver, and with a number in the place of each Buffer that
/// `is_scalar` and stands for its value. Returns nothing if there are none.
std::optional<Value> with_scalars_read(const Layout& place, const Value& value);

}  // namespace pumice::runtime
