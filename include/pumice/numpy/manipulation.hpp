#pragma once

// NumPy's functions that reshape, reorder, join and split arrays. Elements may be structs.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "pumice/numpy/arguments.hpp"
#include "pumice/numpy/dtypes.hpp"

namespace pumice::numpy {

// These functions return views of the same memory, and record no command.

/// Returns the shape to which all of `shapes` broadcast.
PUMICE_API Shape broadcast_shapes(std::span<const Shape> shapes);
/// Repeats `x` along new axes and those of length 1. A view that repeats elements is read-only.
PUMICE_API Buffer broadcast_to(const Buffer& x, const Shape& shape);
PUMICE_API std::vector<Buffer> broadcast_arrays(std::span<const Buffer> arrays);

/// Inserts axes of length 1, at these positions in the result.
PUMICE_API Buffer expand_dims(const Buffer& x, const Axes& axes = 0);
/// Removes axes of length 1: by default all of them.
PUMICE_API Buffer squeeze(const Buffer& x, const Axes& axes = {});
PUMICE_API Buffer atleast_1d(const Buffer& x);
PUMICE_API Buffer atleast_2d(const Buffer& x);
PUMICE_API Buffer atleast_3d(const Buffer& x);

/// Returns the view whose axis `i` is axis `axes[i]` of `x`. By default the axes are reversed.
PUMICE_API Buffer permute_dims(const Buffer& x, const Axes& axes = {});
/// Moves axes to new positions. The others keep their order.
PUMICE_API Buffer moveaxis(const Buffer& x, const Axes& source, const Axes& destination);
PUMICE_API Buffer swapaxes(const Buffer& x, std::int64_t axis1, std::int64_t axis2);
/// Swaps the last two axes.
PUMICE_API Buffer matrix_transpose(const Buffer& x);

/// Reverses the order of the elements along axes.
PUMICE_API Buffer flip(const Buffer& x, const Axes& axes = {});
/// Rotates by `k` quarter turns, from the first of two axes towards the second.
PUMICE_API Buffer rot90(const Buffer& x, std::int64_t k = 1, const Axes& axes = {0, 1});

/// Returns the slices along an axis, without that axis.
PUMICE_API std::vector<Buffer> unstack(const Buffer& x, std::int64_t axis = 0);
/// A Sections says how to split an axis: into this many parts, or before each of these indices.
using Sections = std::variant<std::int64_t, std::vector<std::int64_t>>;
/// Splits along an axis. A number of parts must divide its length.
PUMICE_API std::vector<Buffer> split(const Buffer& x, const Sections& sections,
                                     std::int64_t axis = 0);
/// Splits as `split` does, but lets the first parts be longer by one than the others.
PUMICE_API std::vector<Buffer> array_split(const Buffer& x, const Sections& sections,
                                           std::int64_t axis = 0);
/// Returns every window of these lengths along `axes`. The windows' axes come last.
PUMICE_API Buffer sliding_window_view(const Buffer& x, const Shape& window, const Axes& axes = {});

/// Returns whether the arrays have a byte in common. For very irregular strides it may err on the
/// side of true.
PUMICE_API bool shares_memory(const Buffer& a, const Buffer& b);

// These functions return a view where NumPy does, and otherwise a copy.

/// The order in which elements are counted: with the last index changing fastest, or the first.
enum class Order : std::uint8_t { row_major, column_major };

/// Gives the elements another shape, in which one length may be -1. If `copy` is true the result is
/// a copy, and if it is false a result that cannot be a view is a ValueError.
PUMICE_API Buffer reshape(const Buffer& x, const std::vector<std::int64_t>& shape,
                          std::optional<bool> copy = {}, Order order = Order::row_major);
/// Returns the elements in one dimension, as a view if they lie in that order with no gaps.
PUMICE_API Buffer ravel(const Buffer& x, Order order = Order::row_major);

// These functions return new arrays. No axis stands for the flattened array.

/// Returns a copy of the elements in one dimension.
PUMICE_API Buffer flatten(const Buffer& x, Order order = Order::row_major);

/// Joins arrays along an existing axis. The result has their common type, or `dtype`.
PUMICE_API Buffer concat(std::span<const Buffer> arrays, std::optional<std::int64_t> axis = 0,
                         std::optional<Scalar> dtype = {});
/// Joins arrays of one shape along a new axis.
PUMICE_API Buffer stack(std::span<const Buffer> arrays, std::int64_t axis = 0,
                        std::optional<Scalar> dtype = {});
/// These four join along the columns, the rows and the third axis, and vectors as columns.
PUMICE_API Buffer hstack(std::span<const Buffer> arrays, std::optional<Scalar> dtype = {});
PUMICE_API Buffer vstack(std::span<const Buffer> arrays, std::optional<Scalar> dtype = {});
PUMICE_API Buffer dstack(std::span<const Buffer> arrays, std::optional<Scalar> dtype = {});
PUMICE_API Buffer column_stack(std::span<const Buffer> arrays, std::optional<Scalar> dtype = {});
PUMICE_API Buffer append(const Buffer& x, const Buffer& values,
                         std::optional<std::int64_t> axis = {});

/// Repeats each element along an axis, by one count or by a count for each. Counts in a Buffer make
/// this wait for the device, to learn the shape.
PUMICE_API Buffer repeat(const Buffer& x, const ArrayLike& repeats,
                         std::optional<std::int64_t> axis = {});
/// Repeats the whole array along each axis.
PUMICE_API Buffer tile(const Buffer& x, const Shape& repetitions);
/// Shifts elements along axes, so that those that leave one end enter at the other.
PUMICE_API Buffer roll(const Buffer& x, const std::vector<std::int64_t>& shifts,
                       const Axes& axes = {});

/// What `pad` puts beyond the ends of `a b c`, shown for the start: a number, `a a|a b c`,
/// `c b|a b c`, `b a|a b c` or `b c|a b c`.
enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// Adds elements before and after each axis. `widths` has one pair for each axis, or one for all,
/// and so has `values`, the constants, which are zero if there are none.
PUMICE_API Buffer pad(const Buffer& x, std::span<const std::array<std::uint64_t, 2>> widths,
                      PadMode mode = PadMode::constant,
                      std::span<const std::array<Number, 2>> values = {});

/// Returns the `n`th differences along an axis, after joining `prepend` and `append` to its ends.
PUMICE_API Buffer diff(const Buffer& x, std::int64_t n = 1, std::int64_t axis = -1,
                       const std::optional<Buffer>& prepend = {},
                       const std::optional<Buffer>& append = {});

/// Does `target[...] = source` wherever `where` is true, if `casting` allows the source's type.
PUMICE_API void copyto(const Buffer& target, const ArrayLike& source,
                       const std::optional<Buffer>& where = {},
                       Casting casting = Casting::same_kind);

}  // namespace pumice::numpy
