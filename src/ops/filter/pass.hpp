#pragma once

// Every filter is a list of passes, each of which slides one window over the array.
//
//   definitions.hpp   turns SciPy's arguments into passes.
//   blocks.hpp        runs them on a whole array, or on parts of one that is too large.
//   sums.cpp and medians.cpp run one pass on a Buffer, with what launch.hpp has in common for them.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/filters.hpp"

namespace pumice::ops::filter {

/// The kernels take windows that extend along this many axes.
constexpr std::size_t max_window_axes = 3;

/// A WindowAxis is the extent of a window along one axis of the array. The window for position `p`
/// covers `size` positions from `p - before` on.
struct WindowAxis {
    /// Returns how far the window reaches to its farther side.
    std::uint64_t reach() const { return std::max(before, size - 1 - before); }

    std::size_t axis = 0;
    std::uint64_t size = 1, before = 0;
    Mode mode = Mode::nearest;
};

/// A Pass computes each element of its result from a window of its source.
struct Pass {
    enum class Kind : std::uint8_t {
        /// A weighted sum that is part of a Gaussian, or that only converts.
        line_sum,
        /// A weighted sum with the user's weights.
        convolution,
        median,
    };
    static constexpr double unused = NAN;

    Kind kind = Kind::line_sum;
    /// The axes along which the window is longer than 1, in ascending order.
    std::vector<WindowAxis> window{};
    /// The weight of each place in the window, in row-major order. It is `unused` where the place
    /// must not be read, and that is all that matters to a median.
    std::vector<double> weights{1.0};
    double cval = 0;
    /// The type that the pass stores, which for a median is that of its source.
    Scalar result{};
};

/// These two run a pass. Both Buffers are packed from the start of a word, they do not overlap, and
/// they have at most `max_elements`. The target has the type of the result, or is of uint32 if the
/// device cannot store that type: the low bytes of each element then get the result.
void run_sums(const Pass& pass, const Buffer& source, const Buffer& target);
void run_medians(const Pass& pass, const Buffer& source, const Buffer& target);

/// The kernels compute positions, and twice the length of an axis, in 32 bits.
constexpr std::uint64_t max_elements = std::uint64_t{1} << 30U;

/// Returns the shape that an array has once it is extended so far that it holds every window.
inline Shape padded_shape(Shape shape, const Pass& pass) {
    for (const WindowAxis& window : pass.window) shape[window.axis] += window.size - 1;
    return shape;
}

}  // namespace pumice::ops::filter
