#pragma once

// Discrete Fourier transforms of any length along one axis, in the precision of their operand.
//
// Each function takes any view that has at least one element, and returns a new packed array, with
// every element multiplied by `scale`. None of them normalizes otherwise.

#include <cstddef>
#include <cstdint>

#include "pumice/buffer.hpp"

namespace pumice::ops::fft {

/// A forward transform sums with exp(-2 pi i j k / n), and an inverse one with its conjugate.
enum class Direction : std::uint8_t { forward, inverse };

/// Transforms complex numbers.
Buffer transform(const Buffer& x, std::size_t axis, Direction direction, double scale);

/// Returns the first n / 2 + 1 terms of the forward transform of n float32 or float64 numbers.
Buffer real_transform(const Buffer& x, std::size_t axis, double scale);

/// Returns the `length` real numbers that are the inverse transform of a Hermitian sequence, of
/// which `x` has the first `length` / 2 + 1 terms.
Buffer inverse_real_transform(const Buffer& x, std::size_t axis, std::uint64_t length,
                              double scale);

}  // namespace pumice::ops::fft
