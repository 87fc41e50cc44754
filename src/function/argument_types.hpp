#pragma once

// The type and the shape of an argument, found without converting or moving any of its data.

#include <optional>

#include "compile/functions.hpp"
#include "function/callable.hpp"
#include "pumice/buffer.hpp"
#include "pumice/value.hpp"

namespace pumice::function {

/// Returns the Buffer that a value is, if it is one.
std::optional<Buffer> buffer_in(const Value& value);

/// Describes a value. Plain numbers are weak, and count as bool, float32 or the first integer type
/// from int32 on that holds them. The element is null for a record, a list of records, or what is
/// no array at all.
compile::ArgumentType type_of_argument(const Value& value);

/// Returns the shape with which an argument meets a Part. A complex number has an axis for its two
/// components if the Part is a vector.
Shape shape_for(const Part& part, compile::ArgumentType argument);

/// Returns whether an array of this shape holds values of the Part: it ends with the Part's axes.
bool has_axes_of(const Part& part, const Shape& shape);

/// Returns the member that takes an argument in the place of its struct, or null. As in a block, a
/// struct of one member also takes that member's value alone.
const Part* only_member_for(const Part& part, const Value& value);

/// Returns whether a Buffer of `given` holds the bits of `wanted`. Signedness may differ.
bool has_same_bits(Scalar given, Scalar wanted);

}  // namespace pumice::function
