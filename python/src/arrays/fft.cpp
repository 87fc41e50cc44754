// Binds pumice.numpy.fft.

#include "pumice/numpy/fft.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "arrays/operands.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
namespace fft = pumice::numpy::fft;

/// A Binding is a row of a table of functions that have one signature.
template <class... Parameters>
struct Binding {
    const char* name;
    Buffer (*function)(Parameters...);
    const char* doc;
};

constexpr auto along_one_axis = std::to_array<Binding<const Buffer&, const fft::Options&>>({
    {"fft", fft::fft, "Returns the discrete Fourier transform along one axis."},
    {"ifft", fft::ifft, "Returns the inverse of `fft`."},
    {"rfft", fft::rfft, "Returns the first n // 2 + 1 terms of the `fft` of real numbers."},
    {"irfft", fft::irfft, "Returns the inverse of `rfft`, as n real numbers."},
    {"hfft", fft::hfft, "Returns the real `fft` of a Hermitian sequence, given its first half."},
    {"ihfft", fft::ihfft, "Returns the inverse of `hfft`."},
});

constexpr auto along_axes = std::to_array<Binding<const Buffer&, const fft::NdOptions&>>({
    {"fft2", fft::fft2, "Returns `fftn`, by default along the last two axes."},
    {"ifft2", fft::ifft2, "Returns the inverse of `fft2`."},
    {"rfft2", fft::rfft2, "Returns `rfftn`, by default along the last two axes."},
    {"irfft2", fft::irfft2, "Returns the inverse of `rfft2`."},
    {"fftn", fft::fftn, "Returns the discrete Fourier transform along several axes."},
    {"ifftn", fft::ifftn, "Returns the inverse of `fftn`."},
    {"rfftn", fft::rfftn, "Returns the `fftn` of real numbers, with half of the last axis."},
    {"irfftn", fft::irfftn, "Returns the inverse of `rfftn`."},
});

constexpr auto frequencies =
    std::to_array<Binding<std::int64_t, double, const pumice::numpy::ArrayOptions&>>({
        {"fftfreq", fft::fftfreq, "Returns the frequencies of `fft` for n samples, d apart."},
        {"rfftfreq", fft::rfftfreq, "Returns the frequencies of `rfft` for n samples, d apart."},
    });

constexpr auto shifts = std::to_array<Binding<const Buffer&, const pumice::numpy::Axes&>>({
    {"fftshift", fft::fftshift, "Moves the term of frequency zero to the middle of the axes."},
    {"ifftshift", fft::ifftshift, "Returns the inverse of `fftshift`."},
});

using NormLike = std::optional<std::string>;

fft::Norm to_norm(const NormLike& name) {
    if (!name || *name == "backward") return fft::Norm::backward;
    if (*name == "ortho") return fft::Norm::ortho;
    if (*name == "forward") return fft::Norm::forward;
    throw ValueError(
        text::cat("norm must be 'backward', 'ortho' or 'forward', not '", *name, "'."));
}

/// Runs a transform, and copies its result to `out` if that is given.
template <class Options>
BufferObject call(Buffer (*function)(const Buffer&, const Options&), nb::handle x,
                  const Options& options, nb::handle out) {
    const Buffer input = to_buffer(x, buffer_in(out));
    return deliver(out, [&] { return function(input, options); });
}

}  // namespace

void bind_fft(nb::module_& xp, BufferClass& /*buffer*/) {
    nb::module_ module = xp.def_submodule("fft", "Discrete Fourier transforms of any length.");
    for (const auto& [name, function, doc] : along_one_axis) {
        module.def(
            name,
            [function = function](const ArrayLike& x, std::optional<std::int64_t> n,
                                  std::int64_t axis, const NormLike& norm, const ArrayLike& out) {
                return call(function, x, {n, axis, to_norm(norm)}, out);
            },
            "x"_a, "n"_a = nb::none(), "axis"_a = -1, "norm"_a.none() = "backward",
            "out"_a = nb::none(), doc);
    }
    for (const auto& [name, function, doc] : along_axes) {
        module.def(
            name,
            [function = function](const ArrayLike& x, const AxesLike& s, const AxesLike& axes,
                                  const NormLike& norm, const ArrayLike& out) {
                return call(function, x, {to_axes(s).listed, to_axes(axes), to_norm(norm)}, out);
            },
            "x"_a, "s"_a = nb::none(), "axes"_a = nb::none(), "norm"_a.none() = "backward",
            "out"_a = nb::none(), doc);
    }
    for (const auto& [name, function, doc] : frequencies) {
        module.def(
            name,
            [function = function](std::int64_t n, double d, const DeviceLike& device,
                                  const AnyObject& dtype) {
                const std::optional<Scalar> type = to_optional_scalar(dtype);
                return without_gil([&] { return function(n, d, {type, to_device(device)}); });
            },
            "n"_a, "d"_a = 1.0, "device"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
            doc);
    }
    for (const auto& [name, function, doc] : shifts) {
        module.def(
            name,
            [function = function](const ArrayLike& x, const AxesLike& axes) {
                const Buffer input = to_buffer(x);
                const pumice::numpy::Axes listed = to_axes(axes);
                return without_gil([&] { return function(input, listed); });
            },
            "x"_a, "axes"_a = nb::none(), doc);
    }
}

}  // namespace pumice::python
