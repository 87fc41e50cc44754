#pragma once

// NumPy's indexing. Integers, slices, new axes and member paths select a view of the same memory.
// Arrays of integers and masks select a copy, which is gathered on the device.
//
// An index that the host can see is checked at once, and throws an IndexError. One in a Buffer is
// checked on the device, and gives a BoundsError at the next wait.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// A Slice is Python's `start:stop:step`.
struct Slice {
    std::optional<std::int64_t> start{}, stop{};
    std::int64_t step = 1;
};
/// An Ellipsis is Python's `...`: it stands for all the axes that the rest of a key leaves out.
struct Ellipsis {};
/// A NewAxis is Python's `None` in a key: it inserts an axis of length 1.
struct NewAxis {};

/// An Index is one item of a key. A string is a member path, such as "lights[2].color". A Buffer or
/// an Array holds integers, or is a mask of booleans. A bool is a mask of no dimensions.
using Index =
    std::variant<std::int64_t, Slice, Ellipsis, NewAxis, bool, std::string, Buffer, Array>;
/// A Key is what stands between the brackets: `x[1, ::2]` has the key `{1, Slice{.step = 2}}`.
using Key = std::vector<Index>;

/// Returns `x[key]`. One number that integers select is a snapshot of its present value, as a NumPy
/// scalar is, and one struct is a view. A mask on the device makes this wait, to learn the shape,
/// and so does an integer that `is_scalar` on the device, if it selects a view.
PUMICE_API Buffer get_item(const Buffer& x, const Key& key);

/// An Item is the result of `read_item`.
struct Item {
    Buffer buffer;
    /// The contents of `buffer`, if they were read.
    std::optional<Array> number{};
};
/// Does what `get_item` does, except that it reads one number to the host, and takes no snapshot,
/// if `x` was made from a list or from bytes, or if the device cannot compute with its type.
PUMICE_API Item read_item(const Buffer& x, const Key& key);

/// Does `x[key] = value`, as `assign` does. Where an index is repeated, the last value remains.
PUMICE_API void set_item(const Buffer& x, const Key& key, const ArrayLike& value);
/// Does `x[key] = value` for anything that `Buffer::write` takes, such as a Record or Bytes.
PUMICE_API void write_item(const Buffer& x, const Key& key, const Value& value);

/// Does `target[...] = value`, as if all of the value were read first. The value is broadcast. A
/// Buffer is cast as `astype` does. A host value is converted as by `Buffer::write`, except that a
/// number of any kind is accepted if the target can hold it exactly. A broadcast view is read-only.
PUMICE_API void assign(const Buffer& target, const ArrayLike& value);

/// The operations that `accumulate_at` can apply.
enum class Accumulation : std::uint8_t { add, subtract, multiply, minimum, maximum };

/// Does NumPy's `add.at(x, key, values)` and the like: an element whose index is repeated is
/// combined with each of its values, in no fixed order.
PUMICE_API void accumulate_at(Accumulation operation, const Buffer& x, const Key& key,
                              const ArrayLike& values);

/// What becomes of an index that is out of range: an error, its remainder, or the nearest end.
enum class IndexMode : std::uint8_t { raise, wrap, clip };

// In these functions, no axis stands for the flattened array.

/// Returns the elements at `indices` along an axis, which the axes of `indices` replace.
PUMICE_API Buffer take(const Buffer& x, const ArrayLike& indices,
                       std::optional<std::int64_t> axis = {}, IndexMode mode = IndexMode::raise);
/// Stores `values`, which are repeated if they are too few, at `indices` of the flattened array.
PUMICE_API void put(const Buffer& x, const ArrayLike& indices, const ArrayLike& values,
                    IndexMode mode = IndexMode::raise);
/// Looks up each line of `indices` along an axis in the matching line of `x`.
PUMICE_API Buffer take_along_axis(const Buffer& x, const Buffer& indices,
                                  std::optional<std::int64_t> axis = -1);
/// Writes the elements that `take_along_axis` would read.
PUMICE_API void put_along_axis(const Buffer& x, const Buffer& indices, const ArrayLike& values,
                               std::optional<std::int64_t> axis);
/// Returns the slices along an axis at which `condition` is not zero. It waits for the device.
PUMICE_API Buffer compress(const Buffer& condition, const Buffer& x,
                           std::optional<std::int64_t> axis = {});

/// Returns, for each element, that of the choice which `indices` names.
PUMICE_API Buffer choose(const Buffer& indices, std::span<const Buffer> choices,
                         IndexMode mode = IndexMode::raise);
/// Returns, for each element, that of the first choice whose condition is true, or `otherwise`.
PUMICE_API Buffer select(std::span<const Buffer> conditions, std::span<const ArrayLike> choices,
                         const ArrayLike& otherwise = 0);

/// Returns a view of a diagonal, `offset` above the main one, as the last axis.
PUMICE_API Buffer diagonal(const Buffer& x, std::int64_t offset = 0, std::int64_t axis1 = 0,
                           std::int64_t axis2 = 1);
/// Returns the diagonal of a matrix, or a new matrix with a vector on its diagonal.
PUMICE_API Buffer diag(const Buffer& x, std::int64_t offset = 0);
/// Stores `values`, which are repeated if they are too few, on the main diagonal.
PUMICE_API void fill_diagonal(const Buffer& x, const ArrayLike& values);

/// Reshapes vectors of indices, or masks, so that as a key they select their cross product.
PUMICE_API std::vector<Buffer> ix_(std::span<const Buffer> vectors);
/// Converts an array of indices for each axis of `shape` to positions in row-major order.
PUMICE_API Buffer ravel_multi_index(std::span<const Buffer> indices, const Shape& shape,
                                    IndexMode mode = IndexMode::raise);
/// Converts positions in row-major order to an array of indices for each axis of `shape`.
PUMICE_API std::vector<Buffer> unravel_index(const Buffer& positions, const Shape& shape);

}  // namespace pumice::numpy
