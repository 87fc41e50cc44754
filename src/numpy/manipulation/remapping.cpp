// The functions whose results look up each index along an axis by a formula. They are deferred
// gathers, and so fuse with the work before and after them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/indexing/values.hpp"
#include "numpy/promotion.hpp"
#include "ops/scan/accumulate.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

/// A Remapping builds a copy of an array in which some axes are looked up by vectors of indices.
class Remapping {
public:
    explicit Remapping(const Buffer& x) : x_(x), view_(runtime::description_of(x).view) {}

    /// Makes element `i` along an axis the array's element `indices[i]`, which may be negative.
    void look_up(std::size_t axis, const Buffer& indices) {
        subscripts_.push_back({with_trailing_axes(indices, view_.shape.size() - 1 - axis),
                               std::exchange(view_.shape[axis], indices.count()),
                               std::exchange(view_.strides[axis], 0)});
    }

    Buffer result() const {
        return gather_elements(runtime::strided_view_of(x_, view_), subscripts_);
    }

private:
    Buffer x_;
    layout::Strided view_;
    std::vector<array::Subscript> subscripts_;
};

[[noreturn]] void throw_bad_counts() {
    throw ValueError("repeat: a count is negative, or the counts are too large.");
}

/// Returns the running sums of counts on the host, and their total.
std::pair<Buffer, std::uint64_t> ends_of(const Array& counts, const Device& device) {
    std::vector<std::int64_t> ends = counts.to_vector<std::int64_t>();
    std::uint64_t total = 0;
    for (std::int64_t& end : ends) {
        if (end < 0) throw_bad_counts();
        total = checked_add(total, static_cast<std::uint64_t>(end));
        end = static_cast<std::int64_t>(total);
    }
    const Array narrow = Array::empty(scalar_type(index_type(total)), {ends.size()});
    Array::of(ends).copy_to(narrow);
    return {Buffer(narrow, device), total};
}

/// Returns the running sums of counts on the device, and waits for their total.
std::pair<Buffer, std::uint64_t> ends_of(const Buffer& counts) {
    const Scalar type = is_supported(Scalar::i64, counts.device()) ? Scalar::i64 : Scalar::i32;
    const Buffer wide = astype(counts, type, false);
    Buffer ends = ops::accumulate(array::Reducer::sum, wide, 0);
    // A sum that overflows is negative at some point, as a negative count is.
    const Buffer lowest = array::reduce(array::Reducer::min, minimum(wide, ends), 1, type);
    const auto total = where(less(lowest, 0), -1, get_item(ends, {-1})).read().to<std::int64_t>();
    if (total < 0) throw_bad_counts();
    return {std::move(ends), static_cast<std::uint64_t>(total)};
}

/// Returns for each position up to `total` the number of `ends` that are not beyond it.
Buffer owners_of(const Buffer& ends, std::uint64_t total) {
    const Scalar type = index_type(ends.count());
    const Buffer marks = zeros_of(type, {total + 1}, ends.device());
    accumulate_at(Accumulation::add, marks, {ends}, 1);
    return ops::accumulate(array::Reducer::sum, get_item(marks, {Slice{.stop = -1}}), 0);
}

/// Returns the indices that `repeat` takes along an axis of this length.
Buffer repeated_indices(const ArrayLike& repeats, std::uint64_t length, const Device& device) {
    const auto* buffer = repeats.get_if<Buffer>();
    const Shape& shape = shape_of(repeats);
    const Scalar type = type_of("repeat", repeats);
    if (!is_integer(type) && type != Scalar::boolean && product(shape) != 0)
        throw TypeError(text::cat("repeat: the counts must be integers, not ", name_of(type), "."));
    if (shape.size() > 1 || (product(shape) != 1 && product(shape) != length)) {
        throw ValueError(text::cat("repeat: counts of shape ", shape_text(shape),
                                   " do not fit an axis of length ", length, "."));
    }
    if (product(shape) == 0) return counting(0, device);
    if (product(shape) > 1) {
        if (buffer != nullptr) require_device("repeat", *buffer, device);
        const auto [ends, total] =
            buffer != nullptr ? ends_of(*buffer) : ends_of(*repeats.get_if<Array>(), device);
        return owners_of(ends, total);
    }
    const double count = value_of(number_of("repeat", repeats)).real();
    if (count < 0 || count > static_cast<double>(max_type_size)) throw_bad_counts();
    const auto each = static_cast<std::uint64_t>(count);
    return floor_divide(counting(checked_multiply(length, each), device, each), each);
}

/// Returns the index within `length` that stands at each of `places`, which count from its start.
Buffer padded_indices(const Buffer& places, std::uint64_t length, PadMode mode) {
    if (mode == PadMode::wrap) return remainder(places, length);
    if (mode == PadMode::constant || mode == PadMode::edge || length == 1)
        return minimum(maximum(places, 0), length - 1);
    const bool repeats_edge = mode == PadMode::symmetric;
    const std::uint64_t period = 2 * (repeats_edge ? length : length - 1);
    const Buffer phase = remainder(places, period);
    return minimum(phase, subtract(repeats_edge ? period - 1 : period, phase));
}

/// Returns the pair for an axis from a list that has one for each axis, or one for all.
template <class Pair>
const Pair& pair_for(std::span<const Pair> pairs, std::size_t axis, std::size_t ndim) {
    if (pairs.size() == 1 || pairs.size() == ndim) return pairs[pairs.size() == 1 ? 0 : axis];
    throw ValueError(text::cat("pad: an array of ", ndim,
                               " dimensions needs one pair of widths or "
                               "values, or one for each axis, but got ",
                               pairs.size(), "."));
}

}  // namespace

Buffer repeat(const Buffer& x, const ArrayLike& repeats, std::optional<std::int64_t> axis) {
    const Buffer source = axis ? atleast_1d(x) : reshape(x, {-1});
    const std::size_t along = resolve_axis("repeat", axis.value_or(0), source.shape().size());
    Remapping remapping(source);
    remapping.look_up(along, repeated_indices(repeats, source.shape()[along], x.device()));
    return remapping.result();
}

Buffer tile(const Buffer& x, const Shape& repetitions) {
    Shape shape = x.shape();
    if (shape.size() < repetitions.size())
        shape.insert(shape.begin(), repetitions.size() - shape.size(), 1);
    Shape counts = repetitions;
    counts.insert(counts.begin(), shape.size() - counts.size(), 1);
    // An axis of length 1 is repeated by broadcasting, which needs no indices.
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) shape[axis] = std::exchange(counts[axis], 1);
    }
    Remapping remapping(broadcast_to(x, shape));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (counts[axis] == 1) continue;
        const std::uint64_t total = checked_multiply(shape[axis], counts[axis]);
        remapping.look_up(axis, remainder(counting(total, x.device(), shape[axis]), shape[axis]));
    }
    return remapping.result();
}

Buffer roll(const Buffer& x, const std::vector<std::int64_t>& shifts, const Axes& axes) {
    if (!axes.listed)
        return reshape(roll(reshape(x, {-1}), shifts, 0), {x.shape().begin(), x.shape().end()});
    const std::vector<std::int64_t>& listed = *axes.listed;
    Shape pairs{shifts.size()};
    broadcast_with("roll", pairs, {listed.size()});
    // An axis may be named several times, and its shifts add up.
    std::vector<std::optional<std::int64_t>> totals(x.shape().size());
    for (std::size_t i = 0; i < pairs[0]; ++i) {
        const std::size_t axis = resolve_axis("roll", listed[i % listed.size()], totals.size());
        const auto length = static_cast<std::int64_t>(x.shape()[axis]);
        if (length < 2) continue;
        totals[axis] =
            (totals[axis].value_or(0) + (shifts[i % shifts.size()] % length) + length) % length;
    }
    Remapping remapping(x);
    for (std::size_t axis = 0; axis < totals.size(); ++axis) {
        if (const std::optional<std::int64_t> shift = totals[axis])
            remapping.look_up(axis, subtract(counting(x.shape()[axis], x.device()), *shift));
    }
    return remapping.result();
}

Buffer pad(const Buffer& x, std::span<const std::array<std::uint64_t, 2>> widths, PadMode mode,
           std::span<const std::array<Number, 2>> values) {
    const std::size_t ndim = x.shape().size();
    const Device device = x.device();
    Remapping remapping(x);
    Shape shape = x.shape();
    // For each padded axis, this holds the places of the result, counted from the array's start.
    std::vector<std::pair<std::size_t, Buffer>> padded;
    for (std::size_t axis = 0; axis < ndim; ++axis) {
        const auto [before, after] = pair_for(widths, axis, ndim);
        const std::uint64_t length = shape[axis];
        if (before == 0 && after == 0) continue;
        if (length == 0 && mode != PadMode::constant)
            throw ValueError(
                text::cat("pad: axis ", axis, " is empty, so only a constant can pad it."));
        shape[axis] = checked_add(length, checked_add(before, after));
        const Buffer places = subtract(counting(shape[axis], device, 2 * length), before);
        if (length != 0) remapping.look_up(axis, padded_indices(places, length, mode));
        padded.emplace_back(axis, with_trailing_axes(places, ndim - 1 - axis));
    }
    if (mode != PadMode::constant || padded.empty()) return remapping.result();

    const Scalar type = scalar_of("pad", x);
    array::require_support(type, device.info());
    Buffer result = x.count() == 0 ? zeros_of(type, shape, device) : remapping.result();
    for (const auto& [axis, places] : padded) {
        const auto constant = [&, along = axis](std::size_t side) {
            const Number number =
                values.empty() ? Number{false} : pair_for(values, along, ndim)[side];
            return staged(source_of(number), x);
        };
        result = where(less(places, 0), constant(0),
                       where(less(places, x.shape()[axis]), result, constant(1)));
    }
    return result;
}

}  // namespace pumice::numpy
