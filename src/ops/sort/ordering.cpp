// Short rows are sorted in shared memory. Long ones go to the radix sort, once for each word of
// their keys.

#include "ops/sort/ordering.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "array/array.hpp"
#include "array/library.hpp"
#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/sort/radix.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"

namespace pumice::ops {
namespace {

/// Returns the elements in the form that keys.glsl reads: packed, and a word or more each.
Buffer key_source(const Buffer& x) { return packed_as(x, array::computed_as(x.dtype()->scalar)); }

std::uint32_t key_words(const Buffer& x) { return std::max(size_of(x.dtype()->scalar) / 4, 1U); }

std::uint32_t thread_count(const Buffer& x) {
    return std::min(256U, max_threads(x.device().info()));
}

/// Returns the variant of a shader that includes keys.glsl, for the elements of `source`.
Variant keyed(std::string_view file, const Buffer& source) {
    const Scalar type = source.dtype()->scalar;
    const std::uint32_t parts = is_complex(type) ? 2 : 1;
    const Scalar kind = is_float(real_type_of(type)) ? Scalar::f32
                        : is_signed_integer(type)    ? Scalar::i32
                                                     : Scalar::u32;
    return {file,
            {{"ELEMENT", type_macro(kind)},
             {"ELEMENT_SIZE", 4 * key_words(source)},
             {"PARTS", parts},
             {"PART_WORDS", key_words(source) / parts},
             {"THREADS", thread_count(source)}}};
}

/// Returns how many keys a workgroup sorts in shared memory, where each also has an index.
std::uint32_t tile_size(const Buffer& x) {
    const std::uint32_t words = x.device().info().limits.max_shared_memory / 4;
    return std::min(2048U, std::bit_floor(words / (key_words(x) + 1)));
}

std::uint32_t inversion(bool descending) { return descending ? ~0U : 0U; }

Buffer order_of_short_rows(const Buffer& source, bool descending) {
    const Device device = source.device();
    const auto length = static_cast<std::uint32_t>(source.shape().back());
    const auto rows = static_cast<std::uint32_t>(source.count() / length);
    const std::uint32_t tile = tile_size(source);
    const auto row_bits = static_cast<std::uint32_t>(std::countr_zero(std::bit_ceil(length)));
    Buffer order = new_array(Scalar::i32, source.shape(), device);

    runtime::ArrayArguments arguments(device.info());
    arguments.add(std::uint32_t{0});
    arguments.add_array(source, false);
    arguments.add_array(order, true);
    for (const std::uint32_t number : {rows, length, row_bits, inversion(descending)})
        arguments.add(number);
    const Variant variant = keyed("sort/short_rows.comp", source).define({{"TILE", tile}});
    // The network's exchanges take longer than the traffic to memory.
    const std::uint64_t group_bytes = std::uint64_t{tile} * 8 * (key_words(source) + row_bits);
    dispatch_in_pieces(array_kernel_for(variant, device), arguments,
                       divide_up(rows, tile >> row_bits), group_bytes, device);
    return order;
}

/// Sorts rows that together fit in a binding. `type` is the elements' type before `key_source`.
Buffer order_of_long_rows(const Buffer& source, Scalar type, bool descending) {
    const Device device = source.device();
    const auto count = static_cast<std::uint32_t>(source.count());
    const auto length = static_cast<std::uint32_t>(source.shape().back());
    const std::uint32_t key_bytes = is_float(type) ? 4 : std::min(size_of(type), 4U);
    const bool biased = key_bytes < 4 && is_signed_integer(type);
    const std::uint32_t bias = biased ? 1U << ((8 * key_bytes) - 1) : 0;

    std::optional<Buffer> order;
    for (std::uint32_t word = key_words(source) - 1;; --word) {
        const Buffer words = new_array(Scalar::u32, source.shape(), device);
        runtime::ArrayArguments arguments(device.info());
        arguments.add(std::uint32_t{0});
        arguments.add_array(source, false);
        arguments.add_array(words, true);
        if (order) arguments.add_array(*order, false);
        for (const std::uint32_t number : {count, length, word, inversion(descending), bias})
            arguments.add(number);
        const Variant variant =
            keyed("sort/key_words.comp", source).define({{"REORDERED", order.has_value()}});
        const std::uint64_t threads = thread_count(source);
        // Each element may cost a whole cache line.
        dispatch_in_pieces(array_kernel_for(variant, device), arguments, divide_up(count, threads),
                           64 * threads, device);

        const Payload payload = order ? Payload::values : Payload::indices;
        order = radix_sort(words, payload, order.value_or(words), key_bytes).values;
        if (word == 0) return order->view(source.shape(), runtime::stored_type(Scalar::i32));
    }
}

std::uint64_t words_per_binding(const Buffer& x) {
    return max_words_per_binding(1, x.device().info());
}

}  // namespace

Buffer sorting_order(const Buffer& x, bool descending) {
    const Device device = x.device();
    if (x.count() == 0) return new_array(Scalar::i32, x.shape(), device);
    const Scalar type = x.dtype()->scalar;
    const std::uint64_t length = x.shape().back(), rows = x.count() / length;
    require_one_binding("sort: the order of one row", checked_multiply(length, 4), device);
    const Buffer source = key_source(x);
    if (length <= tile_size(x)) return order_of_short_rows(source, descending);

    const std::uint64_t batch = words_per_binding(x) / length;
    if (rows <= batch) return order_of_long_rows(source, type, descending);
    Buffer order = new_array(Scalar::i32, x.shape(), device);
    for (std::uint64_t first = 0; first < rows; first += batch) {
        const Shape shape{std::min(batch, rows - first), length};
        array::assign(
            packed_part(order, shape, first * length),
            order_of_long_rows(packed_part(source, shape, first * length), type, descending));
    }
    return order;
}

Buffer sorted_rows(const Buffer& x, bool descending) {
    const Scalar type = x.dtype()->scalar;
    if (x.count() == 0) return new_array(type, x.shape(), x.device());
    // The radix sort moves 32-bit elements themselves, and so needs no order.
    if (size_of(type) == 4 && !descending && x.shape().back() > tile_size(x) &&
        x.count() <= words_per_binding(x)) {
        const std::uint32_t alignment = x.device().info().limits.storage_alignment;
        const Buffer keys = packed_as(x, type, std::max(alignment, 16U));
        return radix_sort(keys, Payload::nothing, keys).keys;
    }
    const Buffer rows = array::packed(x);
    return reordered_rows(rows, sorting_order(rows, descending));
}

Buffer reordered_rows(const Buffer& x, const Buffer& order) {
    if (order.count() == 0) return new_array(x.dtype()->scalar, order.shape(), x.device());
    layout::Strided frame = runtime::description_of(x).view;
    const array::Subscript subscript{order, frame.shape.back(), frame.strides.back()};
    frame.shape = order.shape();
    frame.strides.back() = 0;
    return array::gather(runtime::strided_view_of(x, std::move(frame)), {&subscript, 1});
}

Buffer sorted_places(const Buffer& sorted, const Buffer& values, bool after_equal) {
    const Device device = sorted.device();
    if (sorted.count() == 0 || values.count() == 0) {
        return array::convert(array::Constant::of(Scalar::i32, std::int64_t{0}), Scalar::i32,
                              values.shape(), device);
    }
    const Buffer haystack = key_source(sorted), needles = key_source(values);
    Buffer places = new_array(Scalar::i32, values.shape(), device);
    runtime::ArrayArguments arguments(device.info());
    arguments.add(std::uint32_t{0});
    arguments.add_array(haystack, false);
    arguments.add_array(needles, false);
    arguments.add_array(places, true);
    arguments.add(static_cast<std::uint32_t>(sorted.count()));
    arguments.add(static_cast<std::uint32_t>(values.count()));
    arguments.add(static_cast<std::uint32_t>(after_equal));
    const std::uint64_t threads = thread_count(sorted);
    const auto probes = static_cast<std::uint64_t>(std::bit_width(sorted.count()));
    dispatch_in_pieces(array_kernel_for(keyed("sort/search.comp", haystack), device), arguments,
                       divide_up(values.count(), threads), 32 * threads * probes, device);
    return places;
}

}  // namespace pumice::ops
