#pragma once

// Counting elements by value. Weights are added atomically, in an order that varies, so the last
// bits of their sums may differ from run to run.

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

struct BincountOptions {
    std::optional<Buffer> weights{};
    std::int64_t minlength = 0;
};

/// Counts how often each of 0, 1, 2 and so on occurs, or sums the weights of each in float64. This
/// waits for the device, to learn the largest element.
PUMICE_API Buffer bincount(const Buffer& x, const BincountOptions& options = {});

/// A Bins is a number of bins of equal width, or their ascending edges. A bin includes its left
/// edge, and the last bin its right edge too.
using Bins = std::variant<std::int64_t, Buffer>;
/// A Range is the first and the last edge of bins of equal width.
using Range = std::pair<double, double>;

struct HistogramOptions {
    Bins bins = 10;
    /// By default, the least and the greatest element. Finding them waits for the device, as does
    /// checking the order of given edges, so only bins with a range can be recorded in a graph.
    std::optional<Range> range{};
    /// Whether to scale the result so that its integral is 1.
    bool density = false;
    std::optional<Buffer> weights{};
};

/// A Histogram holds the count, or the sum of weights, of each bin, and the edges of the bins.
struct Histogram {
    Buffer values, edges;
};

/// Counts the elements in each bin. Those in no bin are left out.
PUMICE_API Histogram histogram(const Buffer& x, const HistogramOptions& options = {});
/// Returns the edges that `histogram` would use.
PUMICE_API Buffer histogram_bin_edges(const Buffer& x, const HistogramOptions& options = {});

/// These are the options of `histogram`, with bins and a range for each coordinate.
struct Histogram2dOptions {
    std::array<Bins, 2> bins{10, 10};
    std::array<std::optional<Range>, 2> range{};
    bool density = false;
    std::optional<Buffer> weights{};
};

/// A Histogram2d holds a float64 matrix with a row for each bin of x, and the edges of the bins.
struct Histogram2d {
    Buffer values, x_edges, y_edges;
};

/// Counts the points `(x[i], y[i])` in each cell of a grid.
PUMICE_API Histogram2d histogram2d(const Buffer& x, const Buffer& y,
                                   const Histogram2dOptions& options = {});

}  // namespace pumice::numpy
