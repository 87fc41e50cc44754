#pragma once

// Discrete Fourier transforms of any length, along any axes, as numpy.fft has them.
//
// float16, float32 and complex64 elements are transformed in single precision, and all others in
// double precision. Every function returns a new array.

#include <cstdint>
#include <optional>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy::fft {

/// A Norm says which direction divides by the number of points. `ortho` divides both by its root.
enum class Norm : std::uint8_t { backward, ortho, forward };

/// The options of a transform along one axis.
struct Options {
    /// The number of points, to which the input is cropped or padded with zeros. By default it is
    /// the axis's length m, or 2 (m - 1) for a transform whose result is real.
    std::optional<std::int64_t> n{};
    std::int64_t axis = -1;
    Norm norm = Norm::backward;
};

/// The options of a transform along several axes.
struct NdOptions {
    /// The number of points for each of `axes`, where -1 stands for the axis's length.
    std::optional<std::vector<std::int64_t>> s{};
    /// By default these are the last two for `fft2` and its kin. For the others, they are the last
    /// as many as `s` has, or else all.
    Axes axes{};
    Norm norm = Norm::backward;
};

// These functions transform complex or real numbers to complex ones.
PUMICE_API Buffer fft(const Buffer& x, const Options& options = {});
PUMICE_API Buffer ifft(const Buffer& x, const Options& options = {});
PUMICE_API Buffer fft2(const Buffer& x, const NdOptions& options = {});
PUMICE_API Buffer ifft2(const Buffer& x, const NdOptions& options = {});
PUMICE_API Buffer fftn(const Buffer& x, const NdOptions& options = {});
PUMICE_API Buffer ifftn(const Buffer& x, const NdOptions& options = {});

// These functions take real numbers, and return the first n / 2 + 1 terms along the last of the
// axes, since the others are conjugates of those. `ihfft` is the inverse transform.
PUMICE_API Buffer rfft(const Buffer& x, const Options& options = {});
PUMICE_API Buffer rfft2(const Buffer& x, const NdOptions& options = {});
PUMICE_API Buffer rfftn(const Buffer& x, const NdOptions& options = {});
PUMICE_API Buffer ihfft(const Buffer& x, const Options& options = {});

// These functions undo the four above, and return real numbers.
PUMICE_API Buffer irfft(const Buffer& x, const Options& options = {});
PUMICE_API Buffer irfft2(const Buffer& x, const NdOptions& options = {});
PUMICE_API Buffer irfftn(const Buffer& x, const NdOptions& options = {});
PUMICE_API Buffer hfft(const Buffer& x, const Options& options = {});

/// Returns the frequency of each term of `fft` for `n` samples that are `d` apart, by default as
/// float64.
PUMICE_API Buffer fftfreq(std::int64_t n, double d = 1, const ArrayOptions& options = {});
/// Returns the frequency of each term of `rfft`, as `fftfreq` does.
PUMICE_API Buffer rfftfreq(std::int64_t n, double d = 1, const ArrayOptions& options = {});

/// Rolls the axes so that the term of frequency zero is in the middle.
PUMICE_API Buffer fftshift(const Buffer& x, const Axes& axes = {});
/// Undoes `fftshift`.
PUMICE_API Buffer ifftshift(const Buffer& x, const Axes& axes = {});

}  // namespace pumice::numpy::fft
