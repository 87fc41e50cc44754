// The Generator's draws of real numbers and of integers.

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "array/library.hpp"
#include "numpy/arguments.hpp"
#include "numpy/promotion.hpp"
#include "numpy/random/sequence.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "support/numbers/double_double.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::numpy::random {
namespace {

Scalar float_type(std::string_view function, const DrawOptions& options) {
    const Scalar type = options.dtype.value_or(Scalar::f64);
    if (type == Scalar::f32 || type == Scalar::f64) return type;
    throw TypeError(text::cat(function, " draws float32 or float64, not ", name_of(type), "."));
}

/// Returns the shape of a draw, after checking that its parameters are real and broadcast to that.
Shape shape_for(std::string_view function, const std::optional<Shape>& size, Operands parameters) {
    for (const ArrayLike* parameter : parameters) {
        if (is_complex(type_of(function, *parameter)))
            throw TypeError(text::cat(function, " takes no complex numbers."));
    }
    Shape shape = common_shape(function, parameters);
    if (!size) return shape;
    broadcast_with(function, shape, *size);
    if (shape == *size) return shape;
    throw ValueError(text::cat(function, ": the parameters have more elements than `size`."));
}

std::optional<DoubleDouble> number_in(const ArrayLike& parameter) {
    const Number* number = parameter.get_if<Number>();
    if (number == nullptr) return {};
    const auto widened = []<class T>(T value) {
        if constexpr (std::is_arithmetic_v<T>) {
            return DoubleDouble(value);
        } else {
            return DoubleDouble(value.real());
        }
    };
    return std::visit(widened, number->value);
}

bool is_on_host(const ArrayLike& parameter) { return parameter.get_if<Buffer>() == nullptr; }

/// Throws a ValueError if `high` is below `low`, unless the host would have to wait to see that.
void require_order(std::string_view function, const ArrayLike& low, const ArrayLike& high,
                   Scalar type, const Device& device, std::string_view fault) {
    if (!is_on_host(low) || !is_on_host(high)) return;
    const std::optional<DoubleDouble> first = number_in(low), last = number_in(high);
    if (first && last) {
        if (*last < *first) throw ValueError(text::cat(function, ": ", fault, "."));
        return;
    }
    const vulkan::Recording::Pause outside_graph;
    refuse_if_any(
        less(to_buffer(function, high, type, device), to_buffer(function, low, type, device)),
        text::cat(function, ": ", fault, "."));
}

/// A Distribution is a draw from the routine `standard`, which the routine `transform` moves and
/// stretches by two parameters.
struct Distribution {
    std::string_view function, standard, transform;
    /// Whether the parameters are the ends of a range, as opposed to an offset and a scale.
    bool takes_range = false;
};

Buffer draw_from(const Distribution& distribution, Sequence& sequence, const ArrayLike& a,
                 const ArrayLike& b, const DrawOptions& options) {
    const auto& [function, standard, transform, takes_range] = distribution;
    const Device& device = sequence.device();
    const Scalar type = float_type(function, options);
    const Shape shape = shape_for(function, options.size, {&a, &b});
    require_order(function, takes_range ? a : ArrayLike(0), b, type, device,
                  takes_range ? "high - low < 0" : "scale < 0");
    const array::Term first = to_term(function, a, type, device),
                      second = to_term(function, b, type, device);
    const std::array<array::Term, 3> operands{sequence.draw(standard, type, shape), first, second};
    return array::map({transform, type, type}, operands, shape, device);
}

/// An IntegerRange is the values of an integer type, or of booleans.
struct IntegerRange {
    explicit IntegerRange(Scalar type) {
        if (type == Scalar::boolean) return;
        const IntegerInfo info = iinfo(type);
        first = info.min;
        last = info.max;
    }

    DoubleDouble first = 0, last = 1;
};

Number integer(DoubleDouble value, Scalar type) {
    if (value < 0) return {value.to_integer<std::int64_t>(), type};
    return {value.to_integer<std::uint64_t>(), type};
}

/// Checks that `bound - excess` fits `dtype`, and returns it in `type`, which is at least as wide.
ArrayLike checked_bound(std::string_view name, const ArrayLike& bound, int excess, Scalar dtype,
                        Scalar type, const Device& device) {
    const IntegerRange allowed(dtype);
    const auto message = [&] {
        return text::cat("integers: ", name, " is out of bounds for ", name_of(dtype), ".");
    };
    if (const std::optional<DoubleDouble> number = number_in(bound)) {
        const DoubleDouble value = trunc(*number) - excess;
        if (value >= allowed.first && value <= allowed.last) return integer(value, type);
        throw ValueError(message());
    }
    const Scalar own = type_of("integers", bound);
    if (is_float(own))
        throw TypeError(
            text::cat("integers: ", name, " must hold integers, not ", name_of(own), "."));
    const Buffer values = to_buffer("integers", bound, own, device);
    const IntegerRange possible(own);
    if (possible.first - excess < allowed.first)
        refuse_if_any(less(values, integer(allowed.first + excess, own)), message());
    if (possible.last - excess > allowed.last)
        refuse_if_any(greater(values, integer(allowed.last + excess, own)), message());
    return subtract(astype(values, type, false), integer(excess, type));
}

}  // namespace

Buffer Generator::random(const DrawOptions& options) const {
    return sequence_->draw("random", float_type("random", options), options.size.value_or(Shape()));
}

Buffer Generator::standard_normal(const DrawOptions& options) const {
    return sequence_->draw("random_normal", float_type("standard_normal", options),
                           options.size.value_or(Shape()));
}

Buffer Generator::standard_exponential(const DrawOptions& options) const {
    return sequence_->draw("random_exponential", float_type("standard_exponential", options),
                           options.size.value_or(Shape()));
}

Buffer Generator::uniform(const ArrayLike& low, const ArrayLike& high,
                          const DrawOptions& options) const {
    const double width = (number_in(high).value_or(0) - number_in(low).value_or(0)).rounded();
    if (std::isnan(width) || std::abs(width) > finfo(float_type("uniform", options)).max)
        throw OverflowError("uniform: high - low is not a finite number of the dtype.");
    return draw_from({"uniform", "random", "random_between", true}, *sequence_, low, high, options);
}

Buffer Generator::normal(const ArrayLike& loc, const ArrayLike& scale,
                         const DrawOptions& options) const {
    return draw_from({"normal", "random_normal", "random_scaled"}, *sequence_, loc, scale, options);
}

Buffer Generator::exponential(const ArrayLike& scale, const DrawOptions& options) const {
    return draw_from({"exponential", "random_exponential", "random_scaled"}, *sequence_, 0, scale,
                     options);
}

Buffer Generator::integers(const ArrayLike& low, const ArrayLike& high,
                           const IntegerOptions& options) const {
    const Device& device = sequence_->device();
    const Scalar dtype = options.dtype.value_or(Scalar::i64);
    if (!is_integer(dtype) && dtype != Scalar::boolean)
        throw TypeError(
            text::cat("integers draws integers or booleans, not ", name_of(dtype), "."));
    array::require_support(dtype, device.info());
    const Scalar type = dtype == Scalar::boolean ? Scalar::u32 : array::computed_as(dtype);
    const Shape shape = shape_for("integers", options.size, {&low, &high});
    if (product(shape) == 0) return Buffer::empty(shape, scalar_type(dtype), device);

    // Bounds from the host are checked at once, even for a graph.
    std::optional<vulkan::Recording::Pause> outside_graph;
    if (is_on_host(low) && is_on_host(high)) outside_graph.emplace();
    const std::string_view disorder =
        options.endpoint ? "integers: low > high." : "integers: low >= high.";
    const int excess = options.endpoint ? 0 : 1;
    const std::optional<DoubleDouble> least = number_in(low), most = number_in(high);
    if (least && most && trunc(*least) > trunc(*most) - excess)
        throw ValueError(std::string(disorder));
    const ArrayLike first = checked_bound("low", low, 0, dtype, type, device);
    const ArrayLike last = checked_bound("high", high, excess, dtype, type, device);
    if (!least || !most) refuse_if_any(greater(first, last), disorder);
    outside_graph.reset();

    const Buffer drawn = sequence_->draw(
        "random_integer", type, shape,
        {to_term("integers", first, type, device), to_term("integers", last, type, device)});
    return type == dtype ? drawn : array::convert(drawn, dtype, shape, device, shape.empty());
}

}  // namespace pumice::numpy::random
