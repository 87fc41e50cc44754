#pragma once

// How device types and host types correspond.
//
// A device type has the offsets and padding that a shader uses, while host data is usually a
// tightly packed array. This header derives each from the other: `host_array_type` gives the array
// that reading a device type returns, and `buffer_type` gives the layout of a Buffer that is made
// from host data. A bound Buffer is never converted, so `check_same_layout` verifies that its
// layout agrees with the shader's. To move data between two layouts, see packing.hpp.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/type.hpp"
#include "pumice/value.hpp"

namespace pumice::layout {

/// A HostArrayType is the element type and shape of the host array that holds a device type's
/// values without padding. Outer arrays, vectors and matrices become dimensions, and structs become
/// structured elements.
struct HostArrayType {
    TypePtr element;
    Shape shape;
};
/// Returns the HostArrayType of `type`, which must have no run-time array.
HostArrayType host_array_type(const TypePtr& type);

/// Returns the layout of a Buffer of this shape and host element: row-major and packed, in native
/// byte order, with booleans in 4 bytes. A struct keeps its offsets.
TypePtr buffer_type(const Shape& shape, const TypePtr& element);
/// Returns the layout of a Buffer made from `value`. In lists, floats become float32 and integers
/// int32.
TypePtr buffer_type(const Value& value);

/// Returns the run-time array that `block` is or ends in, if there is one.
std::optional<Layout> runtime_array(const Layout& block);
/// Returns `type` with its run-time array, if it has one, replaced by an array of `count` elements.
TypePtr with_length(const TypePtr& type, std::uint64_t count);

struct ByteRun {
    std::uint64_t offset, size;
};
/// Returns the byte ranges that belong to `type`, in order. That is one range for the whole type,
/// unless the type is interleaved with other data.
std::vector<ByteRun> data_runs(const Type& type);

/// Returns whether two scalar types store a value in the same bits. Signedness may differ.
bool same_scalar(const Type& a, const Type& b);

/// Checks that a Buffer laid out as `actual` can be bound to a block of type `declared`: the Buffer
/// must be large enough, and the shader must find each value where the host put it. Signedness may
/// differ. Otherwise throws a BindingError that gives the first difference and suggests
/// `shader.buffer`.
void check_same_layout(const TypePtr& declared, const TypePtr& actual, std::string_view name);

/// Describes a value for a message: "a float64 array of shape (4, 2)", "the number 1.5".
std::string describe(const Value& value);

}  // namespace pumice::layout
