// The Generator's permutations and choices.

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "numpy/arguments.hpp"
#include "numpy/random/sequence.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/cumulative.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/searching.hpp"
#include "pumice/numpy/sorting.hpp"
#include "pumice/numpy/statistics.hpp"
#include "pumice/ops.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy::random {
namespace {

/// Returns the indices below `count` in a random order, as uint32.
Buffer random_order(Sequence& sequence, std::uint64_t count) {
    if (count > std::uint64_t{1} << 32U) {
        throw LimitError(
            text::cat("Cannot put ", count, " items in a random order: the limit is 2^32."));
    }
    Buffer order =
        array::convert(array::Coordinate{0, Scalar::u32}, Scalar::u32, {count}, sequence.device());
    // Two stable sorts amount to one by keys of 64 bits. Among fewer, ties would show.
    for (int pass = 0; pass < 2 && count > 1; ++pass)
        order = ops::sort(sequence.draw("random_word", Scalar::u32, {count}), order).values;
    return order;
}

/// Returns the first elements of a vector in this shape.
Buffer first_of(const Buffer& vector, const Shape& shape) {
    const Buffer all = array::packed(vector);
    const runtime::BufferState& state = runtime::description_of(all);
    layout::Strided view = layout::packed_view(shape, state.element->size);
    view.offset = state.view.offset;
    const Scalar type = state.dtype->scalar;
    return array::convert(runtime::strided_view_of(all, view), type, shape, all.device(),
                          shape.empty());
}

/// Returns the probabilities as float32 or float64, after checking them as NumPy does.
Buffer checked_probabilities(const Buffer& p, std::uint64_t count, const Device& device) {
    require_device("choice", p, device);
    const Scalar given = scalar_of("choice", p);
    if (is_complex(given)) throw TypeError("choice: p must be real.");
    if (p.shape() != Shape{count})
        throw ValueError(text::cat("choice: p must have one axis of length ", count, "."));
    const Scalar type = given == Scalar::f64 ? given : Scalar::f32;
    Buffer weights = astype(p, type, false);
    const double tolerance = std::sqrt(finfo(is_float(given) ? given : type).eps);
    const Buffer is_valid = logical_and(all(greater_equal(weights, 0)),
                                        less_equal(abs(subtract(sum(weights), 1)), tolerance));
    refuse_if_any(logical_not(is_valid), "choice: p must not be negative, and must sum to 1.");
    return weights;
}

Buffer weighted_with_replacement(Sequence& sequence, const Buffer& p, const Shape& shape) {
    // Sums of integers are exact, and so are the same on every device.
    const Buffer ends = cumsum(astype(multiply(p, std::ldexp(1.0, 62)), Scalar::i64));
    const Buffer points = sequence.draw(
        "random_integer", Scalar::i64, shape,
        {array::Constant::of(Scalar::i64, std::int64_t{0}), subtract(ends.at(p.count() - 1), 1)});
    return searchsorted(ends, points, {.side = Side::right});
}

Buffer weighted_without_replacement(Sequence& sequence, const Buffer& p, const Shape& shape) {
    refuse_if_any(less(count_nonzero(p), product(shape)),
                  "choice: p has fewer nonzero entries than `size`.");
    const Scalar type = p.dtype()->scalar;
    const std::array<array::Term, 2> operands{p,
                                              sequence.draw("random_exponential", type, p.shape())};
    const Buffer priorities =
        array::map({"random_priority", type, type}, operands, p.shape(), sequence.device());
    return first_of(argsort(priorities, {.descending = true}), shape);
}

/// Chooses indices below `count`. They are int64 or uint32.
Buffer chosen_indices(Sequence& sequence, std::uint64_t count, const ChoiceOptions& options) {
    const Device& device = sequence.device();
    const Shape shape = options.size.value_or(Shape());
    if (product(shape) == 0) return Buffer::empty(shape, scalar_type(Scalar::u32), device);
    if (count == 0) throw ValueError("choice: there is nothing to choose from.");
    if (!options.replace && product(shape) > count) {
        throw ValueError(text::cat("choice: cannot take ", product(shape), " of ", count,
                                   " items without replacement."));
    }
    if (options.p) {
        const Buffer p = checked_probabilities(*options.p, count, device);
        return options.replace ? weighted_with_replacement(sequence, p, shape)
                               : weighted_without_replacement(sequence, p, shape);
    }
    if (!options.replace) return first_of(random_order(sequence, count), shape);
    if (count > std::uint64_t{INT64_MAX}) throw ValueError("choice: the count does not fit int64.");
    const Scalar type = count <= UINT32_MAX ? Scalar::u32 : Scalar::i64;
    return sequence.draw(
        "random_integer", type, shape,
        {array::Constant::of(type, std::uint64_t{0}), array::Constant::of(type, count - 1)});
}

std::uint64_t length_along(std::string_view function, const Buffer& x, std::int64_t axis,
                           const Device& device) {
    require_device(function, x, device);
    return x.shape()[resolve_axis(function, axis, x.shape().size())];
}

}  // namespace

Buffer Generator::permutation(std::uint64_t count) const {
    array::require_support(Scalar::i64, device().info());
    return astype(random_order(*sequence_, count), Scalar::i64);
}

Buffer Generator::permutation(const Buffer& x, std::int64_t axis) const {
    return take(x, random_order(*sequence_, length_along("permutation", x, axis, device())), axis);
}

void Generator::shuffle(const Buffer& x, std::int64_t axis) const {
    assign(x, permutation(x, axis));
}

Buffer Generator::choice(std::uint64_t count, const ChoiceOptions& options) const {
    array::require_support(Scalar::i64, device().info());
    return astype(chosen_indices(*sequence_, count, options), Scalar::i64, false);
}

Buffer Generator::choice(const Buffer& a, const ChoiceOptions& options) const {
    const std::uint64_t count = length_along("choice", a, options.axis, device());
    return take(a, chosen_indices(*sequence_, count, options), options.axis);
}

}  // namespace pumice::numpy::random
