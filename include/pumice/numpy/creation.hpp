#pragma once

// Functions that make arrays. Only those that are given host data move any: the others are
// deferred, and become part of the kernel that first uses their result.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// Returns `x` as a Buffer of the given type and device. It copies always if `copy` is true, and
/// by default only if it must. If `copy` is false, needing to is a ValueError.
PUMICE_API Buffer asarray(const ArrayLike& x, const ArrayOptions& options = {},
                          std::optional<bool> copy = {});
/// Returns a new row-major array with the same values.
PUMICE_API Buffer copy(const ArrayLike& x);
/// Returns `x` with at least one dimension, copied unless it is in row-major order with no gaps.
PUMICE_API Buffer ascontiguousarray(const ArrayLike& x, const ArrayOptions& options = {});
/// Records the deferred work that `x` stands for, and returns without waiting for it.
PUMICE_API void evaluate(const Buffer& x);

// The default type is float64, and for `full` that of the value.
PUMICE_API Buffer empty(const Shape& shape, const ArrayOptions& options = {});
PUMICE_API Buffer zeros(const Shape& shape, const ArrayOptions& options = {});
PUMICE_API Buffer ones(const Shape& shape, const ArrayOptions& options = {});
PUMICE_API Buffer full(const Shape& shape, const ArrayLike& value,
                       const ArrayOptions& options = {});

// These take the shape of `x`, and by default its type and its device.
PUMICE_API Buffer empty_like(const Buffer& x, const ArrayOptions& options = {});
PUMICE_API Buffer zeros_like(const Buffer& x, const ArrayOptions& options = {});
PUMICE_API Buffer ones_like(const Buffer& x, const ArrayOptions& options = {});
PUMICE_API Buffer full_like(const Buffer& x, const ArrayLike& value,
                            const ArrayOptions& options = {});

/// Counts from `start` up to, but not including, `stop`. The default type is int64 if all three
/// numbers are integers, and otherwise float64.
PUMICE_API Buffer arange(const ArrayLike& start, const ArrayLike& stop, const ArrayLike& step = 1,
                         const ArrayOptions& options = {});
/// Returns `count` evenly spaced values from `start` to `stop`, which is included if `endpoint`.
PUMICE_API Buffer linspace(const ArrayLike& start, const ArrayLike& stop, std::uint64_t count,
                           bool endpoint = true, const ArrayOptions& options = {});
/// Returns `base` to the power of each value of `linspace`.
PUMICE_API Buffer logspace(const ArrayLike& start, const ArrayLike& stop, std::uint64_t count,
                           bool endpoint = true, const ArrayLike& base = 10.0,
                           const ArrayOptions& options = {});

// In these, diagonal `k` is the main one for 0, and lies above it for a positive number.
/// Returns a matrix with ones on a diagonal, and zeros elsewhere.
PUMICE_API Buffer eye(std::uint64_t rows, std::uint64_t columns, std::int64_t k = 0,
                      const ArrayOptions& options = {});
/// Returns a matrix with ones on and below a diagonal, and zeros above it.
PUMICE_API Buffer tri(std::uint64_t rows, std::uint64_t columns, std::int64_t k = 0,
                      const ArrayOptions& options = {});
/// Returns the matrices in the last two axes with zeros above a diagonal.
PUMICE_API Buffer tril(const Buffer& x, std::int64_t k = 0);
/// Returns the matrices in the last two axes with zeros below a diagonal.
PUMICE_API Buffer triu(const Buffer& x, std::int64_t k = 0);

struct MeshOptions {
    /// Whether the first two axes are swapped, as with NumPy's `indexing="xy"`.
    bool cartesian = true;
    /// Whether each result keeps a length of 1 along the axes of the others.
    bool sparse = false;
};
/// Returns for each vector an array in which it runs along an axis of its own.
PUMICE_API std::vector<Buffer> meshgrid(std::span<const Buffer> vectors,
                                        const MeshOptions& options = {});
/// Returns an array whose item `i` holds each position's index along axis `i` of `shape`. The
/// default type is int64.
PUMICE_API Buffer indices(const Shape& shape, const ArrayOptions& options = {});

}  // namespace pumice::numpy
