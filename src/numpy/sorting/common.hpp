#pragma once

// Helpers that the files of this folder share. `function` is for messages.

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// Returns a view of the elements from `first` up to `end` along the last axis.
Buffer last_axis_range(const Buffer& x, std::uint64_t first, std::uint64_t end);
/// Returns a view of the elements at one index of the last axis, without that axis.
Buffer last_axis_item(const Buffer& x, std::uint64_t index);

/// Returns a new row-major array of `type`, which is a scalar if it has no axes, as NumPy's are.
Buffer as_result(const Buffer& x, Scalar type);

/// Returns the indices that sort rows by the last key, its ties by the key before, and so on.
Buffer lexical_order(const std::vector<Buffer>& keys);

/// Throws a ValueError unless the argument `name` has one axis.
void require_vector(std::string_view function, std::string_view name, const Buffer& x);
/// Returns the type of the elements. Throws a TypeError if they are complex or structs.
Scalar real_scalar_of(std::string_view function, const Buffer& x);

/// Returns two operands as Buffers of one type on one device, for comparing. As in NumPy's
/// searches, a number is not rounded to the type of the array beside it.
std::pair<Buffer, Buffer> comparable(std::string_view function, const ArrayLike& a,
                                     const ArrayLike& b);

}  // namespace pumice::numpy
