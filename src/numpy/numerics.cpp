#include "pumice/numpy/numerics.hpp"

#include <algorithm>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <utility>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/promotion.hpp"
#include "numpy/statistics/results.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/cumulative.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/statistics.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using text::cat;

constexpr Slice first{.stop = 1}, last{.start = -1}, but_first{.start = 1}, but_last{.stop = -1};

/// Returns a view of a slice along one axis.
Buffer part(const Buffer& x, std::size_t axis, const Slice& slice) {
    Key key(axis, Slice{});
    key.emplace_back(slice);
    return get_item(x, key);
}

/// Returns the distances between the samples of `f` along an axis, as real numbers of its
/// precision: one number, or an array that has that axis.
Buffer steps_of(const Buffer& f, std::size_t axis, const ArrayLike& spacing) {
    const Scalar type = real_type_of(f.dtype()->scalar);
    if (shape_of(spacing).empty()) return to_buffer("gradient", spacing, type, f.device());
    if (shape_of(spacing) != Shape{f.shape()[axis]}) {
        throw ValueError(cat("gradient: coordinates of shape ", shape_text(shape_of(spacing)),
                             " do not fit an axis of length ", f.shape()[axis], "."));
    }
    const Scalar wide = promote_types(type_of("gradient", spacing), type);
    const Buffer steps = diff(to_buffer("gradient", spacing, wide, f.device()));
    Shape shape(f.shape().size(), 1);
    shape[axis] = steps.count();
    return reshape(converted(steps, type), {shape.begin(), shape.end()});
}

Buffer derivative(const Buffer& f, std::size_t axis, const ArrayLike& spacing, std::int64_t order) {
    if (std::cmp_less_equal(f.shape()[axis], order)) {
        throw ValueError(cat("gradient: differences of order ", order, " need ", order + 1,
                             " samples, but axis ", axis, " has ", f.shape()[axis], "."));
    }
    const Buffer steps = steps_of(f, axis, spacing);
    const auto at = [&](const Buffer& x, const Slice& slice) { return part(x, axis, slice); };
    // Each use has an expression of its own, so that no array of slopes is stored for the ends.
    const auto slopes = [&](const Slice& slice) {
        return divide(subtract(at(at(f, but_first), slice), at(at(f, but_last), slice)),
                      steps.shape().empty() ? steps : at(steps, slice));
    };
    const Buffer result = empty_like(f), inner = at(result, {1, -1});
    if (steps.shape().empty()) {
        assign(inner, divide(subtract(at(f, {2}), at(f, {0, -2})), multiply(steps, 2)));
    } else {
        const Buffer before = at(steps, but_last), after = at(steps, but_first);
        assign(inner,
               divide(add(multiply(after, slopes(but_last)), multiply(before, slopes(but_first))),
                      add(before, after)));
    }
    // A parabola's mean slope between two points is the mean of its slopes at them.
    for (const Slice& end : {first, last}) {
        assign(at(result, end),
               order == 1 ? slopes(end) : subtract(multiply(slopes(end), 2), at(inner, end)));
    }
    return result;
}

/// Returns the places of a window's samples, from -1 to 1.
Buffer window_places(std::int64_t length, const ArrayOptions& options) {
    const Scalar type = options.dtype.value_or(Scalar::f64);
    if (!is_float(type)) throw TypeError(cat("A window holds floats, not ", name_of(type), "."));
    const std::int64_t count = std::max<std::int64_t>(length, 0);
    return divide(arange(1 - count, count, 2, {summed_as(type), options.device}),
                  std::max<std::int64_t>(count - 1, 1));
}

Buffer as_window(Buffer values, const ArrayOptions& options) {
    return converted(std::move(values), options.dtype.value_or(Scalar::f64));
}

/// Returns the window `a + b cos(pi t) + c cos(2 pi t)`, for `t` from -1 to 1.
Buffer cosine_window(std::int64_t length, const ArrayOptions& options, double a, double b,
                     double c = 0) {
    const Buffer angles = multiply(window_places(length, options), std::numbers::pi);
    const Buffer values = add(multiply(cos(angles), b), a);
    return as_window(c == 0 ? values : add(values, multiply(cos(multiply(angles, 2)), c)), options);
}

}  // namespace

std::vector<Buffer> gradient(const Buffer& f, const GradientOptions& options) {
    const std::size_t ndim = f.shape().size();
    axis_mask("gradient", options.axis, ndim);
    std::vector<std::int64_t> axes(ndim);
    std::iota(axes.begin(), axes.end(), 0);
    axes = options.axis.listed.value_or(axes);
    std::vector<ArrayLike> spacing = options.spacing;
    if (spacing.empty() || (spacing.size() == 1 && shape_of(spacing[0]).empty()))
        spacing = std::vector(axes.size(), spacing.empty() ? ArrayLike(1.0) : spacing[0]);
    if (spacing.size() != axes.size()) {
        throw TypeError(cat("gradient: ", spacing.size(), " spacings do not fit ", axes.size(),
                            " axes. Give one for each, or one distance for all."));
    }
    if (options.edge_order != 1 && options.edge_order != 2)
        throw ValueError(cat("gradient: 'edge_order' is 1 or 2, not ", options.edge_order, "."));
    const Buffer values = converted(f, inexact_type(scalar_of("gradient", f)));
    std::vector<Buffer> derivatives;
    derivatives.reserve(axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i) {
        derivatives.push_back(derivative(values, resolve_axis("gradient", axes[i], ndim),
                                         spacing[i], options.edge_order));
    }
    return derivatives;
}

Buffer trapezoid(const Buffer& y, const TrapezoidOptions& options) {
    const std::size_t ndim = y.shape().size(), axis = resolve_axis("trapezoid", options.axis, ndim);
    ArrayLike steps = options.dx;
    if (const std::optional<Buffer>& x = options.x) {
        steps = x->shape().size() == 1 ? with_trailing_axes(diff(*x), ndim - 1 - axis)
                                       : diff(*x, 1, options.axis);
    }
    const Buffer heights = add(part(y, axis, but_first), part(y, axis, but_last));
    return sum(divide(multiply(steps, heights), 2.0), {.axis = options.axis});
}

Buffer polyval(const Buffer& coefficients, const Buffer& x) {
    Buffer result = zeros_like(x);
    for (const Buffer& coefficient : unstack(coefficients))
        result = add(multiply(result, x), coefficient);
    return result;
}

Buffer unwrap(const Buffer& phases, const UnwrapOptions& options) {
    const std::size_t axis = resolve_axis("unwrap", options.axis, phases.shape().size());
    const Number given = options.period.value_or(Number{2 * std::numbers::pi});
    const Scalar type = result_type(phases, given);
    if (is_complex(type)) throw TypeError("unwrap takes real numbers.");
    const double period = value_of(given).real(), half = period / 2;
    const Buffer steps = diff(converted(phases, inexact_type(type)), 1, options.axis);
    const Buffer wrapped = subtract(remainder(add(steps, half), period), half);
    // A step of half a period keeps its direction.
    const Buffer least =
        where(logical_and(equal(wrapped, -half), greater(steps, 0)), half, wrapped);
    const Buffer jumps =
        where(less(abs(steps), options.discont.value_or(half)), 0, subtract(least, steps));
    Buffer result = astype(phases, type);
    const Buffer rest = part(result, axis, but_first);
    assign(rest, add(rest, cumsum(jumps, {.axis = options.axis})));
    return result;
}

Buffer bartlett(std::int64_t length, const ArrayOptions& options) {
    return as_window(subtract(1, abs(window_places(length, options))), options);
}

Buffer blackman(std::int64_t length, const ArrayOptions& options) {
    return cosine_window(length, options, 0.42, 0.5, 0.08);
}

Buffer hamming(std::int64_t length, const ArrayOptions& options) {
    return cosine_window(length, options, 0.54, 0.46);
}

Buffer hanning(std::int64_t length, const ArrayOptions& options) {
    return cosine_window(length, options, 0.5, 0.5);
}

}  // namespace pumice::numpy
