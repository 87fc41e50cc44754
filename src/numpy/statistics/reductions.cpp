// NumPy's reductions, composed of array::reduce and element-wise functions.

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "numpy/arguments.hpp"
#include "numpy/statistics/results.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/statistics.hpp"
#include "runtime/buffers/buffer_state.hpp"

namespace pumice::numpy {
namespace {

using array::Reducer;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The members of ReduceOptions that only some functions take.
struct Takes {
    bool dtype = false, correction = false, initial = false, where = false;
};

/// A Reduction is one call: an array, the axes to reduce, and the elements that count.
class Reduction {
public:
    Reduction(std::string_view function, const Buffer& x, const ReduceOptions& options, Takes takes)
        : function_(function),
          x_(x),
          options_(options),
          type_(scalar_of(function, x)),
          axes_(reduced_axes()) {
        refuse(options.dtype && !takes.dtype, "dtype");
        refuse(options.correction != 0 && !takes.correction, "correction");
        refuse(options.initial && !takes.initial, "initial");
        refuse(options.where && !takes.where, "where");
        if (!options.where) return;
        if (scalar_of(function, *options.where) != Scalar::boolean)
            throw TypeError(text::cat(function, ": 'where' must hold booleans."));
        counted_ = broadcast_to(*options.where, x.shape());
    }

    /// Leaves out the elements that are NaN.
    Reduction& without_nans() {
        if (type_ != inexact_type(type_)) return *this;
        const Buffer is_number = equal(x_, x_);
        counted_ = counted_ ? logical_and(*counted_, is_number) : is_number;
        skips_nans_ = true;
        return *this;
    }

    /// Returns the sum or the product, in NumPy's type for it.
    Buffer total(Reducer reducer) const {
        Scalar type = type_;
        if (type != inexact_type(type))
            type = type == Scalar::boolean || is_signed_integer(type) ? Scalar::i64 : Scalar::u64;
        return total(reducer, options_.dtype.value_or(type));
    }

    Buffer total(Reducer reducer, Scalar type) const {
        Buffer result = accumulate(reducer, converted(x_, type));
        if (options_.initial) {
            result = call(reducer == Reducer::sum ? Ufunc::add : Ufunc::multiply, result,
                          filled({}, *options_.initial, type));
        }
        return deliver(std::move(result), type);
    }

    Buffer extreme(Reducer reducer) const {
        if (options_.initial) {
            if (length() == 0)
                return deliver(filled(result_shape(), *options_.initial, type_), type_);
            const Buffer initial = filled({}, *options_.initial, type_);
            return deliver(call(reducer == Reducer::min ? Ufunc::minimum : Ufunc::maximum,
                                array::reduce(reducer, masked(x_, initial), axes_, type_), initial),
                           type_);
        }
        if (options_.where) {
            throw ValueError(text::cat(function_, ": 'where' may select nothing, so it needs ",
                                       "'initial' as well."));
        }
        require_elements();
        if (!skips_nans_) return deliver(array::reduce(reducer, x_, axes_, type_), type_);
        const double worst =
            std::numeric_limits<double>::infinity() * (reducer == Reducer::min ? 1 : -1);
        const Buffer numbers =
            is_complex(type_) ? masked(x_, std::complex(worst, worst)) : masked(x_, worst);
        return deliver(where(array::reduce(Reducer::max, counted_.value(), axes_, Scalar::boolean),
                             array::reduce(reducer, numbers, axes_, type_), not_a_number),
                       type_);
    }

    Buffer range() const {
        require_elements();
        return deliver(subtract(array::reduce(Reducer::max, x_, axes_, type_),
                                array::reduce(Reducer::min, x_, axes_, type_)),
                       type_);
    }

    Buffer position(Reducer reducer) const {
        if (options_.axis.listed && options_.axis.listed->size() != 1)
            throw TypeError(text::cat(function_, ": 'axis' must be one axis, or none."));
        require_elements();
        array::require_support(Scalar::i64, x_.device().info());
        return deliver(array::reduce(reducer, x_, axes_, Scalar::i64), Scalar::i64);
    }

    Buffer mean() const {
        const Scalar type = options_.dtype.value_or(inexact_type(type_));
        return deliver(mean_of(converted(x_, summed_as(type))), type);
    }

    /// Returns the variance, or its square root.
    Buffer spread(bool root) const {
        const Scalar type = inexact_type(options_.dtype.value_or(type_));
        const Buffer x =
            converted(x_, summed_as(is_complex(type_) ? promote_types(type, Scalar::c64) : type));
        const Buffer deviations = subtract(x, with_reduced_axes(mean_of(x)));
        const Buffer squares = is_complex(x.dtype()->scalar)
                                   ? add(square(real(deviations)), square(imag(deviations)))
                                   : square(deviations);
        Buffer result = accumulate(Reducer::sum, squares);
        if (counted_) {
            const Buffer freedom = subtract(count(result.dtype()->scalar), options_.correction);
            result = divide(result, maximum(freedom, 0));
            if (skips_nans_) result = where(greater(freedom, 0), result, not_a_number);
        } else {
            result = divide(result, std::max(length() - options_.correction, 0.0));
        }
        return deliver(root ? sqrt(result) : result, options_.dtype.value_or(real_type_of(type)));
    }

private:
    void refuse(bool is_given, std::string_view option) const {
        if (is_given) throw TypeError(text::cat(function_, " takes no '", option, "'."));
    }

    std::uint64_t reduced_axes() const {
        // NumPy lets a scalar be reduced along its "only" axis.
        const auto& listed = options_.axis.listed;
        if (x_.shape().empty() && listed && listed->size() == 1 &&
            (listed->front() == 0 || listed->front() == -1)) {
            return 0;
        }
        return axis_mask(function_, options_.axis, x_.shape().size());
    }

    bool is_reduced(std::size_t axis) const { return ((axes_ >> axis) & 1U) != 0; }

    /// Returns how many elements are reduced to each result, whether they count or not.
    double length() const {
        double count = 1;
        for (std::size_t axis = 0; axis < x_.shape().size(); ++axis) {
            if (is_reduced(axis)) count *= static_cast<double>(x_.shape()[axis]);
        }
        return count;
    }

    Shape result_shape() const {
        Shape shape;
        for (std::size_t axis = 0; axis < x_.shape().size(); ++axis) {
            if (!is_reduced(axis)) shape.push_back(x_.shape()[axis]);
        }
        return shape;
    }

    void require_elements() const {
        if (length() > 0) return;
        throw ValueError(text::cat(function_, ": an empty axis of the shape ",
                                   shape_text(x_.shape()), " has no least or greatest element."));
    }

    Buffer filled(const Shape& shape, const ArrayLike& value, Scalar type) const {
        return full(shape, value, {type, x_.device()});
    }

    /// Replaces the elements that do not count.
    Buffer masked(const Buffer& values, const ArrayLike& neutral) const {
        return counted_ ? where(*counted_, values, neutral) : values;
    }

    /// Sums or multiplies the values that count, in the type that kernels compute them in.
    Buffer accumulate(Reducer reducer, const Buffer& values) const {
        const Scalar type = values.dtype()->scalar;
        const bool identity = reducer == Reducer::product;
        if (type == Scalar::boolean) {
            if (length() == 0) return filled(result_shape(), identity, type);
            reducer = identity ? Reducer::min : Reducer::max;
        }
        return array::reduce(reducer, masked(values, identity), axes_, array::computed_as(type));
    }

    /// Returns how many elements count towards each result.
    Buffer count(Scalar type) const {
        return array::reduce(Reducer::sum, converted(counted_.value(), type), axes_, type);
    }

    Buffer mean_of(const Buffer& values) const {
        const Buffer sums = accumulate(Reducer::sum, values);
        if (!counted_) return divide(sums, length());
        return divide(sums, count(real_type_of(inexact_type(sums.dtype()->scalar))));
    }

    /// Returns a view of a result in which the reduced axes have length 1.
    Buffer with_reduced_axes(const Buffer& result) const {
        if (axes_ == 0) return result;
        const layout::Strided& reduced = runtime::description_of(result).view;
        const std::size_t ndim = x_.shape().size();
        layout::Strided view{Shape(ndim, 1), Strides(ndim), reduced.offset};
        for (std::size_t axis = 0, kept = 0; axis < ndim; ++axis) {
            if (is_reduced(axis)) continue;
            view.shape[axis] = reduced.shape[kept];
            view.strides[axis] = reduced.strides[kept++];
        }
        return runtime::strided_view_of(result, std::move(view));
    }

    /// Gives a result its type and its shape, and stores it in `out` if there is one.
    Buffer deliver(Buffer result, Scalar type) const {
        result = finished(std::move(result), type);
        if (options_.keepdims) result = with_reduced_axes(result);
        if (!options_.out) return result;
        require_shape_of(function_, result, *options_.out);
        assign(*options_.out, result);
        return *options_.out;
    }

    std::string_view function_;
    const Buffer& x_;
    const ReduceOptions& options_;
    Scalar type_;
    std::uint64_t axes_;
    /// Booleans of the array's shape, unless every element counts.
    std::optional<Buffer> counted_;
    bool skips_nans_ = false;
};

constexpr Takes of_totals{.dtype = true, .initial = true, .where = true};
constexpr Takes of_extremes{.initial = true, .where = true};
constexpr Takes of_means{.dtype = true, .where = true};
constexpr Takes of_spreads{.dtype = true, .correction = true, .where = true};

}  // namespace

Buffer sum(const Buffer& x, const ReduceOptions& options) {
    return Reduction("sum", x, options, of_totals).total(Reducer::sum);
}

Buffer nansum(const Buffer& x, const ReduceOptions& options) {
    return Reduction("nansum", x, options, of_totals).without_nans().total(Reducer::sum);
}

Buffer prod(const Buffer& x, const ReduceOptions& options) {
    return Reduction("prod", x, options, of_totals).total(Reducer::product);
}

Buffer nanprod(const Buffer& x, const ReduceOptions& options) {
    return Reduction("nanprod", x, options, of_totals).without_nans().total(Reducer::product);
}

Buffer min(const Buffer& x, const ReduceOptions& options) {
    return Reduction("min", x, options, of_extremes).extreme(Reducer::min);
}

Buffer nanmin(const Buffer& x, const ReduceOptions& options) {
    return Reduction("nanmin", x, options, of_extremes).without_nans().extreme(Reducer::min);
}

Buffer max(const Buffer& x, const ReduceOptions& options) {
    return Reduction("max", x, options, of_extremes).extreme(Reducer::max);
}

Buffer nanmax(const Buffer& x, const ReduceOptions& options) {
    return Reduction("nanmax", x, options, of_extremes).without_nans().extreme(Reducer::max);
}

Buffer mean(const Buffer& x, const ReduceOptions& options) {
    return Reduction("mean", x, options, of_means).mean();
}

Buffer nanmean(const Buffer& x, const ReduceOptions& options) {
    return Reduction("nanmean", x, options, of_means).without_nans().mean();
}

Buffer var(const Buffer& x, const ReduceOptions& options) {
    return Reduction("var", x, options, of_spreads).spread(false);
}

Buffer nanvar(const Buffer& x, const ReduceOptions& options) {
    return Reduction("nanvar", x, options, of_spreads).without_nans().spread(false);
}

Buffer std(const Buffer& x, const ReduceOptions& options) {
    return Reduction("std", x, options, of_spreads).spread(true);
}

Buffer nanstd(const Buffer& x, const ReduceOptions& options) {
    return Reduction("nanstd", x, options, of_spreads).without_nans().spread(true);
}

Buffer ptp(const Buffer& x, const ReduceOptions& options) {
    return Reduction("ptp", x, options, {}).range();
}

Buffer argmin(const Buffer& x, const ReduceOptions& options) {
    return Reduction("argmin", x, options, {}).position(Reducer::argmin);
}

Buffer argmax(const Buffer& x, const ReduceOptions& options) {
    return Reduction("argmax", x, options, {}).position(Reducer::argmax);
}

Buffer all(const Buffer& x, const ReduceOptions& options) {
    return Reduction("all", x, options, {.where = true}).total(Reducer::product, Scalar::boolean);
}

Buffer any(const Buffer& x, const ReduceOptions& options) {
    return Reduction("any", x, options, {.where = true}).total(Reducer::sum, Scalar::boolean);
}

Buffer count_nonzero(const Buffer& x, const ReduceOptions& options) {
    const Buffer is_nonzero = converted(x, Scalar::boolean);
    return Reduction("count_nonzero", is_nonzero, options, {}).total(Reducer::sum);
}

}  // namespace pumice::numpy
