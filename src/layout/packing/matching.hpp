#pragma once

// How device types and host types correspond.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/type.hpp"
#include "pumice/value.hpp"

namespace pumice::layout {

/// The array that holds a device type with no padding. Outer arrays, vectors and matrices become
/// dimensions, and structs become structured elements.
struct HostForm {
    TypePtr element;
    Shape shape;
};
/// `type` has no run-time array.
HostForm host_form(const TypePtr& type);

/// The layout of a Buffer of this shape and host element: row-major and packed, in native byte
/// order, with booleans in 4 bytes. A struct keeps its offsets.
TypePtr buffer_type(const Shape& shape, const TypePtr& element);
/// The layout of a Buffer made from `value`. In lists, floats are float32 and integers int32.
TypePtr buffer_type(const Value& value);

/// The run-time array that `block` is or ends in, if there is one.
std::optional<Layout> runtime_array(const Layout& block);
/// `type` with its run-time array, if it has one, given this length.
TypePtr with_length(const TypePtr& type, std::uint64_t count);

struct ByteRun {
    std::uint64_t offset, size;
};
/// The bytes that belong to `type`: all of them in one run, unless it is interleaved with others.
std::vector<ByteRun> data_runs(const Type& type);

/// Whether two scalar types have the same bits for a value. Signedness may differ.
bool same_scalar(const Type& a, const Type& b);

/// Checks that a shader that declares `declared` sees in a Buffer laid out as `actual` the values
/// that the host put there, and that it is large enough. Signedness may differ. Otherwise throws a
/// BindingError that gives the first difference and suggests `shader.buffer`.
void check_same_layout(const TypePtr& declared, const TypePtr& actual, std::string_view name);

/// What a message calls a value: "a float64 array of shape (4, 2)", "the number 1.5".
std::string describe(const Value& value);

}  // namespace pumice::layout
