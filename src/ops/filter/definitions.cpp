#include "ops/filter/definitions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "pumice/error.hpp"
#include "support/choices.hpp"
#include "support/numbers/double_double.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::ops {

Mode mode_named(std::string_view name) {
    constexpr std::array names{"reflect", "constant",    "nearest",       "mirror",
                               "wrap",    "grid-mirror", "grid-constant", "grid-wrap"};
    using enum Mode;
    constexpr std::array modes{reflect, constant, nearest, mirror, wrap, reflect, constant, wrap};
    return modes.at(index_of_choice("A filter's 'mode'", name, names));
}

namespace filter {
namespace {

/// One invocation reads a whole window, and for a median it does so many times. These limits keep
/// that well within a driver's watchdog.
constexpr std::uint64_t max_weights = 1U << 20U, max_median_window = 1U << 16U;
constexpr std::int64_t max_order = 32;

/// A FilteredAxes holds the axes that the user chose, and matches other arguments with them.
class FilteredAxes {
public:
    FilteredAxes(const FilterOptions& options, const Subject& subject) : subject_(subject) {
        const auto rank = static_cast<std::int64_t>(subject.axis_count);
        std::vector<std::int64_t> all(subject.axis_count);
        std::iota(all.begin(), all.end(), 0);
        for (const std::int64_t given : options.axes.value_or(all)) {
            if (given < -rank || given >= rank) {
                throw AxisError(text::cat(subject.operation, ": 'axes' has ", given, ", but ",
                                          subject.description, " has ", rank, " axes to filter."));
            }
            const std::size_t axis = subject.first_axis + (given < 0 ? given + rank : given);
            if (std::ranges::count(axes, axis) > 0) refuse("'axes' names axis ", given, " twice.");
            axes.push_back(axis);
        }
        modes = for_each("mode", options.mode);
    }

    /// Returns an argument's value for each axis.
    template <class T>
    std::vector<T> for_each(std::string_view name, const PerAxis<T>& argument) const {
        if (!argument.is_list) return std::vector<T>(axes.size(), argument.values.at(0));
        require_one_for_each(name, argument.values.size(), "values");
        return argument.values;
    }

    void require_one_for_each(std::string_view name, std::size_t count,
                              std::string_view things) const {
        if (count == axes.size()) return;
        refuse("'", name, "' has ", count, " ", things, ", but ", axes.size(), " axes of ",
               subject_.description, " are filtered. Give one for each, or choose 'axes'.");
    }

    /// Checks the shape of weights or of a footprint.
    void check_window(std::string_view name, const Shape& shape, std::uint64_t limit) const {
        require_one_for_each(name, shape.size(), "dimensions");
        const std::string shown = text::cat("'", name, "' gives a window of ", shape_text(shape));
        const std::uint64_t count = product(shape);
        if (count == 0) refuse(shown, ", which is empty.");
        if (count > limit) {
            throw LimitError(text::cat(subject_.operation, ": ", shown,
                                       ", but that can have at most ", limit,
                                       " elements. Scale the input down."));
        }
        const auto is_long = [](std::uint64_t size) { return size > 1; };
        if (std::cmp_greater(std::ranges::count_if(shape, is_long), max_window_axes)) {
            throw LimitError(text::cat(subject_.operation, ": ", shown, ", but at most ",
                                       max_window_axes, " of its sides can be longer than 1."));
        }
    }

    /// Places a window of this shape, which is `mirrored` for a convolution.
    std::vector<WindowAxis> window(const Shape& shape, const PerAxis<std::int64_t>& origin,
                                   bool mirrored) const {
        const std::vector<std::int64_t> origins = for_each("origin", origin);
        // As in SciPy, the window's dimensions belong to the axes in ascending order. Origins
        // follow the order of `axes`, unless that lists every axis.
        std::vector<std::size_t> ascending = axes;
        std::ranges::sort(ascending);
        std::vector<WindowAxis> window;
        for (std::size_t i = 0; i < axes.size(); ++i) {
            const std::size_t listed = std::ranges::find(axes, ascending[i]) - axes.begin();
            const std::int64_t shift = origins[axes.size() == subject_.axis_count ? i : listed];
            const auto size = static_cast<std::int64_t>(shape[i]);
            if (shift < -(size / 2) || shift > (size - 1) / 2) {
                refuse("'origin' is ", shift, ", but for a window of ", size, " it must be from ",
                       -(size / 2), " to ", (size - 1) / 2, ".");
            }
            const std::uint64_t before = mirrored ? ((size - 1) / 2) - shift : (size / 2) + shift;
            if (size > 1) window.push_back({ascending[i], shape[i], before, modes[listed]});
        }
        return window;
    }

    /// Returns an array's numbers in row-major order.
    std::vector<double> numbers_of(std::string_view name, const Array& array) const {
        if (array.element->kind != Type::Kind::scalar || is_complex(array.element->scalar))
            throw TypeError(text::cat(subject_.operation, ": '", name, "' must be real numbers."));
        return array.to_vector<double>();
    }

    template <class... Pieces>
    [[noreturn]] void refuse(const Pieces&... pieces) const {
        throw ValueError(text::cat(subject_.operation, ": ", pieces...));
    }

    std::vector<std::size_t> axes;
    std::vector<Mode> modes;

private:
    const Subject& subject_;
};

/// Returns the weights that convolve a line with a derivative of a Gaussian whose samples sum to 1.
std::vector<double> gaussian_weights(double sigma, std::int64_t order, std::uint64_t radius) {
    const double variance = sigma * sigma;
    std::vector<double> weights((2 * radius) + 1);
    const auto position = [&](std::size_t i) {
        return static_cast<double>(radius) - static_cast<double>(i);
    };
    DoubleDouble total;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        weights[i] = std::exp(-0.5 / variance * (position(i) * position(i)));
        total = total + weights[i];
    }
    for (std::size_t i = 0; i < weights.size(); ++i) {
        // Each derivative follows from the two before it, as Hermite polynomials do.
        double earlier = 0, derivative = weights[i] / total.rounded();
        for (std::int64_t n = 0; n < order; ++n) {
            const double next = -((position(i) * derivative) + (static_cast<double>(n) * earlier));
            earlier = std::exchange(derivative, next / variance);
        }
        weights[i] = derivative;
    }
    return weights;
}

/// Appends a pass that converts from `type` to the result's type, if they differ.
std::vector<Pass> converting(std::vector<Pass> passes, const Subject& subject) {
    if (subject.result != subject.type) passes.push_back({.result = subject.result});
    return passes;
}

}  // namespace

std::vector<Pass> passes_of(const Gaussian& kernel, const FilterOptions& options,
                            const Subject& subject) {
    const FilteredAxes filtered(options, subject);
    const auto sigmas = filtered.for_each("sigma", kernel.sigma);
    const auto orders = filtered.for_each("order", kernel.order);
    const auto radii = filtered.for_each("radius", kernel.radius);
    const auto require_size = [&](std::string_view name, double value) {
        if (value >= 0 && std::isfinite(value)) return;
        filtered.refuse("'", name, "' is ", value, ", but must be finite and not negative.");
    };
    require_size("truncate", kernel.truncate);
    // SciPy has no 16-bit floats, so nothing is gained by rounding to them between passes.
    const Scalar between =
        is_float(subject.result) && size_of(subject.result) < 4 ? Scalar::f32 : subject.result;

    std::vector<Pass> passes;
    for (std::size_t i = 0; i < sigmas.size(); ++i) {
        require_size("sigma", sigmas[i]);
        if (sigmas[i] <= 1e-15) continue;
        if (orders[i] < 0 || orders[i] > max_order)
            filtered.refuse("'order' is ", orders[i], ", but must be from 0 to ", max_order, ".");
        if (radii[i]) require_size("radius", static_cast<double>(*radii[i]));
        const double reach = radii[i] ? static_cast<double>(*radii[i])
                                      : std::floor((kernel.truncate * sigmas[i]) + 0.5);
        if ((2 * reach) + 1 > max_weights) {
            throw LimitError(text::cat(subject.operation, ": the radius is ", reach,
                                       ", but can be at most ", (max_weights - 1) / 2,
                                       ". Give a smaller 'sigma', 'truncate' or 'radius'."));
        }
        const auto radius = static_cast<std::uint64_t>(reach);
        Pass& pass =
            passes.emplace_back(Pass{.weights = gaussian_weights(sigmas[i], orders[i], radius),
                                     .cval = options.cval,
                                     .result = between});
        if (radius > 0)
            pass.window = {{filtered.axes[i], (2 * radius) + 1, radius, filtered.modes[i]}};
    }
    if (passes.empty()) return converting({}, subject);
    passes.back().result = subject.result;
    return passes;
}

std::vector<Pass> passes_of(const Convolution& kernel, const FilterOptions& options,
                            const Subject& subject) {
    const FilteredAxes filtered(options, subject);
    filtered.check_window("weights", kernel.weights.shape, max_weights);
    std::vector<double> weights = filtered.numbers_of("weights", kernel.weights);
    std::ranges::reverse(weights);
    // This is SciPy's test for a weight that counts as zero.
    for (double& weight : weights) {
        if (std::abs(weight) <= std::numeric_limits<double>::epsilon()) weight = Pass::unused;
    }
    return {{.kind = Pass::Kind::convolution,
             .window = filtered.window(kernel.weights.shape, kernel.origin, true),
             .weights = std::move(weights),
             .cval = options.cval,
             .result = subject.result}};
}

std::vector<Pass> passes_of(const MedianWindow& window, const FilterOptions& options,
                            const Subject& subject) {
    const FilteredAxes filtered(options, subject);
    if (window.size.has_value() == window.footprint.has_value())
        filtered.refuse("give either 'size' or 'footprint'.");
    Shape shape = window.footprint ? window.footprint->shape : Shape();
    if (window.size) {
        for (const std::int64_t size : filtered.for_each("size", *window.size)) {
            if (size < 1) filtered.refuse("'size' is ", size, ", but must be at least 1.");
            shape.push_back(size);
        }
    }
    filtered.check_window(window.size ? "size" : "footprint", shape, max_median_window);
    std::vector<double> weights = window.size ? std::vector(product(shape), 1.0)
                                              : filtered.numbers_of("footprint", *window.footprint);
    if (std::ranges::count(weights, 0.0) == std::ssize(weights))
        filtered.refuse("'footprint' is all zeros, so its windows have no median.");
    for (double& weight : weights) weight = weight == 0 ? Pass::unused : 1;
    return converting({{.kind = Pass::Kind::median,
                        .window = filtered.window(shape, window.origin, false),
                        .weights = std::move(weights),
                        .cval = options.cval,
                        .result = subject.type}},
                      subject);
}

}  // namespace filter
}  // namespace pumice::ops
