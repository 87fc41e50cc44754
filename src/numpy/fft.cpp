#include "pumice/numpy/fft.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>

#include "array/array.hpp"
#include "layout/types/shapes.hpp"
#include "numpy/arguments.hpp"
#include "ops/fft/fft.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::numpy::fft {
namespace {

using ops::fft::Direction;
using text::cat;

/// A Kind says whether the numbers that go into a transform, or those that come out, are real.
enum class Kind : std::uint8_t { forward, inverse, from_real, to_real };

/// A Dimension is an axis to transform, with its number of points.
struct Dimension {
    std::size_t axis;
    std::uint64_t points;
};

std::uint64_t checked_points(std::string_view function, std::int64_t n) {
    if (n >= 1) return static_cast<std::uint64_t>(n);
    throw ValueError(cat(function, ": a transform needs at least 1 point, but this has ", n, "."));
}

/// Returns the listed axes, or else the last `count`.
std::vector<std::int64_t> axes_or_last(const Axes& axes, std::size_t count) {
    if (axes.listed) return *axes.listed;
    std::vector<std::int64_t> last;
    for (auto axis = -static_cast<std::int64_t>(count); axis < 0; ++axis) last.push_back(axis);
    return last;
}

std::vector<Dimension> dimensions_for(std::string_view function, Kind kind, const Shape& shape,
                                      const NdOptions& options) {
    const auto& sizes = options.s;
    const auto axes = axes_or_last(options.axes, sizes ? sizes->size() : shape.size());
    if (sizes && sizes->size() != axes.size()) {
        throw ValueError(cat(function, ": s has ", sizes->size(), " lengths, but there are ",
                             axes.size(), " axes to transform."));
    }
    if (axes.empty() && (kind == Kind::from_real || kind == Kind::to_real))
        throw AxisError(cat(function, ": a real transform needs at least one axis."));
    std::vector<Dimension> dimensions;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const std::size_t axis = resolve_axis(function, axes[i], shape.size());
        auto n = static_cast<std::int64_t>(shape[axis]);
        if (sizes && (*sizes)[i] != -1) n = (*sizes)[i];
        if (!sizes && kind == Kind::to_real && i + 1 == axes.size()) n = 2 * (n - 1);
        dimensions.push_back({axis, checked_points(function, n)});
    }
    return dimensions;
}

/// Returns `x` as `type`, with one axis cropped or padded with zeros to `length`.
Buffer resized(const Buffer& x, Scalar type, std::size_t axis, std::uint64_t length) {
    const auto range = [&](const Buffer& whole, std::uint64_t first, std::uint64_t count) {
        layout::Strided view = runtime::description_of(whole).view;
        view.offset += static_cast<std::int64_t>(first) * view.strides[axis];
        view.shape[axis] = count;
        return runtime::strided_view_of(whole, std::move(view));
    };
    Shape shape = x.shape();
    const std::uint64_t kept = std::min(shape[axis], length);
    Buffer part = astype(kept == shape[axis] ? x : range(x, 0, kept), type, false);
    if (kept == length) return part;
    shape[axis] = length;
    Buffer padded = Buffer::empty(shape, scalar_type(type), x.device());
    if (kept > 0) array::assign(range(padded, 0, kept), part);
    array::assign(range(padded, kept, length - kept), array::Constant::of(type, std::int64_t{0}));
    return padded;
}

double scale_for(Norm norm, bool inverse, std::uint64_t points) {
    const auto count = static_cast<double>(points);
    if (norm == Norm::ortho) return 1 / std::sqrt(count);
    return inverse == (norm == Norm::backward) ? 1 / count : 1;
}

/// Transforms one axis, in the precision of the complex type `type`.
Buffer transform_axis(const Buffer& x, Kind kind, Scalar type, Dimension dimension, Norm norm) {
    const auto [axis, points] = dimension;
    const std::uint64_t terms = (points / 2) + 1;
    Shape shape = x.shape();
    shape[axis] = kind == Kind::from_real ? terms : points;
    if (product(shape) == 0)
        return empty(shape, {kind == Kind::to_real ? real_type_of(type) : type, x.device()});

    const double scale = scale_for(norm, kind == Kind::inverse || kind == Kind::to_real, points);
    if (kind == Kind::from_real)
        return ops::fft::real_transform(resized(x, real_type_of(type), axis, points), axis, scale);
    if (kind == Kind::to_real)
        return ops::fft::inverse_real_transform(resized(x, type, axis, terms), axis, points, scale);
    return ops::fft::transform(resized(x, type, axis, points), axis,
                               kind == Kind::inverse ? Direction::inverse : Direction::forward,
                               scale);
}

Buffer transform(std::string_view function, Kind kind, Buffer x, const NdOptions& options) {
    const Scalar given = scalar_of(function, x);
    if (kind == Kind::from_real && is_complex(given)) {
        throw TypeError(cat(function, ": the elements must be real, but are ", name_of(given),
                            ". Use a complex transform, or take the real parts."));
    }
    const std::vector<Dimension> dimensions = dimensions_for(function, kind, x.shape(), options);
    if (dimensions.empty()) return copy(x);
    const bool single = given == Scalar::c64 || (is_float(given) && given != Scalar::f64);
    const Scalar type = single ? Scalar::c64 : Scalar::c128;
    array::require_support(type, x.device().info());

    // The order is NumPy's, which matters if an axis is listed twice.
    const auto others = std::span(dimensions).first(dimensions.size() - 1);
    if (kind == Kind::to_real) {
        for (const Dimension& dimension : others)
            x = transform_axis(x, Kind::inverse, type, dimension, options.norm);
        x = transform_axis(x, kind, type, dimensions.back(), options.norm);
        return given == Scalar::f16 && others.empty() ? astype(x, given) : x;
    }
    x = transform_axis(x, kind, type, dimensions.back(), options.norm);
    if (kind == Kind::from_real) kind = Kind::forward;
    for (const Dimension& dimension : std::views::reverse(others))
        x = transform_axis(x, kind, type, dimension, options.norm);
    return x;
}

Buffer transform_1d(std::string_view function, Kind kind, const Buffer& x, const Options& options) {
    NdOptions general{.axes = options.axis, .norm = options.norm};
    if (options.n) {
        checked_points(function, *options.n);
        general.s.emplace(1, *options.n);
    }
    return transform(function, kind, x, general);
}

Buffer transform_2d(std::string_view function, Kind kind, const Buffer& x, NdOptions options) {
    options.axes = axes_or_last(options.axes, 2);
    return transform(function, kind, x, options);
}

/// Returns the options under which a transform is scaled as the opposite direction would be.
Options with_opposite_norm(Options options) {
    if (options.norm != Norm::ortho)
        options.norm = options.norm == Norm::forward ? Norm::backward : Norm::forward;
    return options;
}

Buffer frequencies(std::string_view function, std::int64_t n, double d, bool one_sided,
                   const ArrayOptions& options) {
    checked_points(function, n);
    if (d == 0) throw ValueError(cat(function, ": the spacing d must not be 0."));
    const Scalar type = options.dtype.value_or(Scalar::f64);
    if (!is_float(type))
        throw TypeError(cat(function, ": dtype must be a real float, not ", name_of(type), "."));
    const ArrayOptions counting{std::in_range<std::int32_t>(n) ? Scalar::i32 : Scalar::i64,
                                options.device};
    Buffer k = arange(0, one_sided ? (n / 2) + 1 : n, 1, counting);
    if (!one_sided) k = where(less(k, n - (n / 2)), k, subtract(k, n));
    const Scalar computed = type == Scalar::f64 ? type : Scalar::f32;
    return astype(multiply(astype(k, computed), 1 / (static_cast<double>(n) * d)), type, false);
}

Buffer shifted(std::string_view function, const Buffer& x, const Axes& axes, std::int64_t sign) {
    const Shape& shape = x.shape();
    const std::vector<std::int64_t> listed = axes_or_last(axes, shape.size());
    if (listed.empty()) return copy(x);
    std::vector<std::int64_t> shifts;
    shifts.reserve(listed.size());
    for (const std::int64_t axis : listed) {
        const std::uint64_t length = shape[resolve_axis(function, axis, shape.size())];
        shifts.push_back(sign * static_cast<std::int64_t>(length / 2));
    }
    return roll(x, shifts, listed);
}

}  // namespace

Buffer fft(const Buffer& x, const Options& options) {
    return transform_1d("fft", Kind::forward, x, options);
}
Buffer fft2(const Buffer& x, const NdOptions& options) {
    return transform_2d("fft2", Kind::forward, x, options);
}
Buffer fftn(const Buffer& x, const NdOptions& options) {
    return transform("fftn", Kind::forward, x, options);
}

Buffer ifft(const Buffer& x, const Options& options) {
    return transform_1d("ifft", Kind::inverse, x, options);
}
Buffer ifft2(const Buffer& x, const NdOptions& options) {
    return transform_2d("ifft2", Kind::inverse, x, options);
}
Buffer ifftn(const Buffer& x, const NdOptions& options) {
    return transform("ifftn", Kind::inverse, x, options);
}

Buffer rfft(const Buffer& x, const Options& options) {
    return transform_1d("rfft", Kind::from_real, x, options);
}
Buffer rfft2(const Buffer& x, const NdOptions& options) {
    return transform_2d("rfft2", Kind::from_real, x, options);
}
Buffer rfftn(const Buffer& x, const NdOptions& options) {
    return transform("rfftn", Kind::from_real, x, options);
}

Buffer irfft(const Buffer& x, const Options& options) {
    return transform_1d("irfft", Kind::to_real, x, options);
}
Buffer irfft2(const Buffer& x, const NdOptions& options) {
    return transform_2d("irfft2", Kind::to_real, x, options);
}
Buffer irfftn(const Buffer& x, const NdOptions& options) {
    return transform("irfftn", Kind::to_real, x, options);
}

Buffer hfft(const Buffer& x, const Options& options) {
    return transform_1d("hfft", Kind::to_real, is_complex(scalar_of("hfft", x)) ? conj(x) : x,
                        with_opposite_norm(options));
}

Buffer ihfft(const Buffer& x, const Options& options) {
    return conj(transform_1d("ihfft", Kind::from_real, x, with_opposite_norm(options)));
}

Buffer fftfreq(std::int64_t n, double d, const ArrayOptions& options) {
    return frequencies("fftfreq", n, d, false, options);
}
Buffer rfftfreq(std::int64_t n, double d, const ArrayOptions& options) {
    return frequencies("rfftfreq", n, d, true, options);
}

Buffer fftshift(const Buffer& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }
Buffer ifftshift(const Buffer& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

}  // namespace pumice::numpy::fft
