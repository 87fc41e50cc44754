#pragma once

// Derivatives and integrals of samples, polynomials, phases and window functions. They are composed
// of element-wise functions and sums, and so fuse with the work around them.

#include <cstdint>
#include <optional>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

struct GradientOptions {
    /// Distances between samples, or vectors of their coordinates: one for each of the axes, or one
    /// distance for all. By default the samples are 1 apart.
    std::vector<ArrayLike> spacing{};
    Axes axis{};
    /// The order of the one-sided differences at both ends, which is 1 or 2.
    std::int64_t edge_order = 1;
};
/// Returns the derivative along each of the axes, by central differences.
PUMICE_API std::vector<Buffer> gradient(const Buffer& f, const GradientOptions& options = {});

struct TrapezoidOptions {
    /// The coordinates of the samples. Without them, the samples are `dx` apart.
    std::optional<Buffer> x{};
    ArrayLike dx = 1.0;
    std::int64_t axis = -1;
};
/// Integrates along an axis by the trapezoidal rule.
PUMICE_API Buffer trapezoid(const Buffer& y, const TrapezoidOptions& options = {});

/// Evaluates at `x` the polynomial that has these coefficients, with the highest power first.
PUMICE_API Buffer polyval(const Buffer& coefficients, const Buffer& x);

struct UnwrapOptions {
    /// Steps below this size are left alone. It is at least half a period.
    std::optional<double> discont{};
    std::int64_t axis = -1;
    /// The default is 2 pi.
    std::optional<Number> period{};
};
/// Adds multiples of a period, so that neighbours along an axis differ by at most half of one.
PUMICE_API Buffer unwrap(const Buffer& phases, const UnwrapOptions& options = {});

// These return symmetric windows. The default type is float64.
PUMICE_API Buffer bartlett(std::int64_t length, const ArrayOptions& options = {});
PUMICE_API Buffer blackman(std::int64_t length, const ArrayOptions& options = {});
PUMICE_API Buffer hamming(std::int64_t length, const ArrayOptions& options = {});
PUMICE_API Buffer hanning(std::int64_t length, const ArrayOptions& options = {});

}  // namespace pumice::numpy
