#pragma once

// Gaussian, convolution and median filters, as scipy.ndimage defines them. They follow the rules of
// pumice/ops.hpp: an Array gives an Array, a Texture a Texture, and any other Value a Buffer.
//
// The axes of a Texture are those of its texels, in the order of its host array: ([depth,]
// [height,] width). Channels, layers and faces are filtered separately, as the numbers that `read`
// gives.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/texture.hpp"
#include "pumice/value.hpp"

namespace pumice::ops {

/// A Mode says how a filter continues the line `a b c d` beyond its ends.
enum class Mode : std::uint8_t {
    reflect,   ///< `c b a | a b c d | d c b`
    constant,  ///< `k k k | a b c d | k k k`, where k is `cval`
    nearest,   ///< `a a a | a b c d | d d d`
    mirror,    ///< `d c b | a b c d | c b a`
    wrap,      ///< `b c d | a b c d | a b c`
};
/// Also takes SciPy's other names: "grid-mirror" for reflect, "grid-constant" and "grid-wrap".
PUMICE_API Mode mode_named(std::string_view name);

/// A PerAxis is one value for all the filtered axes, as in `2.0`, or a list with a value for each,
/// as in `{2.0, 2.0, 0.0}`.
template <class T>
struct PerAxis {
    // NOLINTBEGIN(google-explicit-constructor): values are written inline at the call.
    template <std::convertible_to<T> U>
    PerAxis(U value) : values{static_cast<T>(value)}, is_list(false) {}
    PerAxis(std::initializer_list<T> list) : values(list) {}
    PerAxis(std::vector<T> list) : values(std::move(list)) {}
    // NOLINTEND(google-explicit-constructor)

    std::vector<T> values;
    bool is_list = true;
};

/// The options that every filter has.
struct FilterOptions {
    PerAxis<Mode> mode = Mode::reflect;
    double cval = 0;
    /// The axes to filter, where negative ones count from the end. The default is all of them.
    std::optional<std::vector<std::int64_t>> axes{};
    /// Receives the result, and may be the input. It is a Buffer or a writable Array of the input's
    /// shape, or for a Texture another of the same shape and format.
    std::optional<Value> out{};
    /// The type of the result. The default is that of `out`, else that of the input. An integer
    /// result is truncated towards zero, after each axis of a Gaussian.
    std::optional<Scalar> dtype{};
    /// The bytes of device memory to work in. An input that needs more is filtered in blocks, with
    /// the same result. The default is a quarter of the device's, and for an Array at most 1 GiB.
    std::optional<std::uint64_t> memory{};
    std::optional<Device> device{};
};

/// A Gaussian is the kernel of `gaussian_filter`.
struct Gaussian {
    /// The standard deviation. An axis for which it is 0 is not filtered.
    PerAxis<double> sigma;
    /// Which derivative of the Gaussian to convolve with.
    PerAxis<std::int64_t> order = 0;
    /// How many standard deviations the kernel reaches, where no `radius` is given.
    double truncate = 4;
    PerAxis<std::optional<std::int64_t>> radius = std::nullopt;
};

/// Convolves each axis in turn with a Gaussian: `gaussian_filter(x, {.sigma = 2})`.
PUMICE_API Array gaussian_filter(const Array& x, const Gaussian& kernel,
                                 const FilterOptions& options = {});
PUMICE_API Texture gaussian_filter(const Texture& x, const Gaussian& kernel,
                                   const FilterOptions& options = {});
PUMICE_API Buffer gaussian_filter(const Value& x, const Gaussian& kernel,
                                  const FilterOptions& options = {});

/// A Convolution is the kernel of `convolve`.
struct Convolution {
    /// Real numbers, with a dimension for each filtered axis. At most three may be longer than 1.
    Array weights;
    /// Moves the window from the centre, towards higher indices if it is positive.
    PerAxis<std::int64_t> origin = 0;
};

/// Convolves with any weights. An element whose weight is zero is not read, so that a NaN there
/// does not spread.
PUMICE_API Array convolve(const Array& x, const Convolution& kernel,
                          const FilterOptions& options = {});
PUMICE_API Texture convolve(const Texture& x, const Convolution& kernel,
                            const FilterOptions& options = {});
PUMICE_API Buffer convolve(const Value& x, const Convolution& kernel,
                           const FilterOptions& options = {});

/// A MedianWindow is the neighbourhood of `median_filter`. Give its `size` or its `footprint`. It
/// may be longer than 1 along at most three axes.
struct MedianWindow {
    std::optional<PerAxis<std::int64_t>> size{};
    /// An array with a dimension for each filtered axis, which is not zero where an element counts.
    std::optional<Array> footprint{};
    /// Moves the window from the centre, towards lower indices if it is positive.
    PerAxis<std::int64_t> origin = 0;
};

/// Gives the middle element of each window, or the greater of the middle two. NaNs count as greater
/// than all numbers.
PUMICE_API Array median_filter(const Array& x, const MedianWindow& window,
                               const FilterOptions& options = {});
PUMICE_API Texture median_filter(const Texture& x, const MedianWindow& window,
                                 const FilterOptions& options = {});
PUMICE_API Buffer median_filter(const Value& x, const MedianWindow& window,
                                const FilterOptions& options = {});

}  // namespace pumice::ops
