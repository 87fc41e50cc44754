// Reduces every transform to complex ones whose length has only small prime factors.

#include "ops/fft/fft.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <memory>
#include <span>
#include <utility>

#include "array/array.hpp"
#include "layout/types/shapes.hpp"
#include "ops/fft/passes.hpp"
#include "ops/fft/tables.hpp"
#include "ops/packed_arrays.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::ops::fft {
namespace {

using runtime::description_of;

/// A Step is what fft_pointwise.comp does to the points along the axis.
struct Step {
    enum class Kind : std::uint8_t {
        /// Multiplies each point by the table's, and crops the axis or pads it with zeros.
        multiply,
        /// Turns the transform of n / 2 pairs of real numbers into that of the n numbers.
        split,
        /// Does the opposite of `split`, and doubles the points.
        merge,
        /// Completes a Hermitian sequence from its first half. It does not read the table.
        mirror,
    };
    Kind kind;
    /// The length of the result's axis.
    std::uint64_t length;
    Buffer table;
    double scale = 1;
    /// Whether to swap real and imaginary parts, which inverts a transform between two such swaps.
    bool swaps_source = false, swaps_target = false;
    std::uint32_t root_bits = 0;
};

Batch run_step(const Batch& source, const Step& step) {
    const Device device = source.data.device();
    const DeviceInfo& info = device.info();
    Batch target = source.empty_with_length(step.length);
    runtime::ArrayArguments arguments = arguments_for(source, target, step.table, step.scale, info);
    const bool wide = source.is_wide() || target.is_wide();
    for (const std::uint64_t number : {target.count(), source.inner})
        add_index(arguments, number, wide);
    for (const std::uint64_t number : {source.length, target.length})
        arguments.add(static_cast<std::uint32_t>(number));
    arguments.add(static_cast<std::uint32_t>(step.kind));
    for (const bool swaps : {step.swaps_source, step.swaps_target})
        arguments.add<std::uint32_t>(swaps ? 1 : 0);
    arguments.add(step.root_bits);
    const std::uint32_t threads = general_threads(info);
    dispatch_in_pieces(
        kernel_for(variant_for("fft/fft_pointwise.comp", source.type, wide, threads, info), device),
        arguments, divide_up(target.count(), threads),
        std::uint64_t{3} * threads * size_of(source.type), device);
    return target;
}

/// Returns the step that splits or merges the halves of a real transform of `length` points.
Step real_step(Step::Kind kind, const Batch& batch, std::uint64_t length) {
    const auto make = [&](const Device& device) {
        Table roots;
        append_roots(roots, length);
        return upload(roots, batch.type, device);
    };
    return {
        .kind = kind,
        .length = (length / 2) + (kind == Step::Kind::split ? 1 : 0),
        .table = cached_table(text::cat("roots ", length), batch.type, batch.data.device(), make),
        .root_bits = fine_bits(length)};
}

/// Throws a LimitError unless kernels can number the points of one transform in 32 bits. A length
/// with a large prime factor is padded to more than twice as many.
void check_length(std::uint64_t length) {
    if (length <= std::uint64_t{1} << (has_small_factors(length) ? 31U : 30U)) return;
    throw LimitError(
        text::cat("Cannot transform an axis of ", length,
                  " points: the limit is 2^31, or 2^30 if the length has a prime factor "
                  "above 61. A batch of shorter transforms may be of any size."));
}

/// Returns exp(-pi i k^2 / length) for each k below `length`.
Table chirp_of(std::uint64_t length) {
    Table chirp(length);
    for (std::uint64_t k = 0; k < length; ++k) chirp[k] = root_of_unity(k * k, 2 * length);
    return chirp;
}

/// Returns a length of at least `least` for which transforms are fast.
std::uint64_t fast_length(std::uint64_t least) {
    std::uint64_t best = std::bit_ceil(least);
    for (const std::uint64_t odd : {3, 5, 7})
        best = std::min(best, odd * std::bit_ceil(divide_up(least, odd)));
    return best;
}

/// Transforms a batch by Bluestein's algorithm, as a circular convolution with a chirp.
Batch convolve_with_chirp(Batch batch, Direction direction, double scale) {
    const std::uint64_t length = batch.length, padded = fast_length((2 * length) - 1);
    const Scalar type = batch.type;
    const Device device = batch.data.device();
    const Buffer chirp =
        cached_table(text::cat("chirp ", length), type, device,
                     [&](const Device& owner) { return upload(chirp_of(length), type, owner); });
    const Buffer filter =
        cached_table(text::cat("filter ", length), type, device, [&](const Device& owner) {
            Table taps = chirp_of(length);
            taps.resize(padded);
            for (std::uint64_t k = 0; k < length; ++k)
                taps[(padded - k) % padded] = taps[k] = std::conj(taps[k]);
            return run_passes({upload(taps, type, owner), type, 1, padded, 1}, Direction::forward,
                              1 / static_cast<double>(padded))
                .data;
        });

    constexpr Step::Kind multiply = Step::Kind::multiply;
    const bool inverse = direction == Direction::inverse;
    batch = run_step(batch,
                     {.kind = multiply, .length = padded, .table = chirp, .swaps_source = inverse});
    batch = run_passes(std::move(batch), Direction::forward, 1);
    batch = run_step(batch, {.kind = multiply, .length = padded, .table = filter});
    batch = run_passes(std::move(batch), Direction::inverse, 1);
    return run_step(batch, {.kind = multiply,
                            .length = length,
                            .table = chirp,
                            .scale = scale,
                            .swaps_target = inverse});
}

Batch transform_batch(Batch batch, Direction direction, double scale) {
    const auto method = has_small_factors(batch.length) ? run_passes : convolve_with_chirp;
    return method(std::move(batch), direction, scale);
}

Scalar complex_type_of(const Buffer& x) {
    return real_type_of(description_of(x).dtype->scalar) == Scalar::f32 ? Scalar::c64
                                                                        : Scalar::c128;
}

/// Returns whether a real transform can be done as a complex one of half the length, whose points
/// are pairs of adjacent real numbers.
bool pairs_up(std::span<const std::uint64_t> shape, std::size_t axis, std::uint64_t length) {
    return length % 2 == 0 && product(shape.subspan(axis + 1)) == 1;
}

Batch batch_of(const Buffer& x, std::size_t axis) {
    const Scalar type = complex_type_of(x);
    const std::span<const std::uint64_t> shape = description_of(x).view.shape;
    return {array::packed(x, size_of(type)), type, product(shape.first(axis)), shape[axis],
            product(shape.subspan(axis + 1))};
}

/// Returns the memory of a new Batch as an array of `type`, of which `view` selects the elements.
Buffer array_in(const Batch& batch, Scalar type, layout::Strided view) {
    return Buffer(std::make_shared<runtime::BufferState>(description_of(batch.data).memory,
                                                         runtime::stored_type(type),
                                                         std::move(view), Buffer::Origin::array));
}

/// Returns the packed view of elements of `type`, with the shape of `x` but for one axis.
layout::Strided view_like(const Buffer& x, std::size_t axis, std::uint64_t length, Scalar type) {
    Shape shape = description_of(x).view.shape;
    shape[axis] = length;
    return layout::packed_view(std::move(shape), size_of(type));
}

}  // namespace

Buffer transform(const Buffer& x, std::size_t axis, Direction direction, double scale) {
    check_length(description_of(x).view.shape[axis]);
    const Batch result = transform_batch(batch_of(x, axis), direction, scale);
    return array_in(result, result.type, view_like(x, axis, result.length, result.type));
}

Buffer real_transform(const Buffer& x, std::size_t axis, double scale) {
    const Shape& shape = description_of(x).view.shape;
    const std::uint64_t length = shape[axis], terms = (length / 2) + 1;
    check_length(length);
    const Scalar type = complex_type_of(x);
    if (!pairs_up(shape, axis, length)) {
        const Buffer whole =
            transform(array::convert(x, type, shape, x.device()), axis, Direction::forward, scale);
        layout::Strided half = description_of(whole).view;
        half.shape[axis] = terms;
        return array::packed(runtime::strided_view_of(whole, std::move(half)));
    }
    Batch batch = batch_of(x, axis);
    batch.length /= 2;
    batch = transform_batch(std::move(batch), Direction::forward, scale);
    batch = run_step(batch, real_step(Step::Kind::split, batch, length));
    return array_in(batch, type, view_like(x, axis, terms, type));
}

Buffer inverse_real_transform(const Buffer& x, std::size_t axis, std::uint64_t length,
                              double scale) {
    check_length(length);
    Batch batch = batch_of(x, axis);
    const Scalar real = real_type_of(batch.type);
    const bool paired = pairs_up(description_of(x).view.shape, axis, length);
    batch = run_step(batch, paired ? real_step(Step::Kind::merge, batch, length)
                                   : Step{Step::Kind::mirror, length, batch.data});
    batch = transform_batch(std::move(batch), Direction::inverse, scale);
    // Without pairs, the result is the real parts of complex numbers.
    return array::packed(
        array_in(batch, real, view_like(x, axis, length, paired ? real : batch.type)));
}

}  // namespace pumice::ops::fft
