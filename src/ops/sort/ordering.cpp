// Short rows and small arrays go to the merge sort. The rest go to the radix sort, once for each
// word of their keys.

#include "ops/sort/ordering.hpp"

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <optional>
#include <utility>

#include "array/array.hpp"
#include "array/index_width.hpp"
#include "array/library.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/recipes.hpp"
#include "ops/sort/merge.hpp"
#include "ops/sort/radix.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"

namespace pumice::ops {
namespace {

/// An ElementRecipe stands for key_words.comp or search.comp.
struct ElementRecipe {
    bool searches;
    Scalar type;
    bool wide;
    /// The size of an element of the kernel's array of indices, or 0 if it has none.
    std::uint32_t index_size;

    auto operator<=>(const ElementRecipe&) const = default;

    Variant variant(const DeviceInfo& device) const {
        return keyed(positioned(searches ? "sort/search.comp" : "sort/key_words.comp", wide), type)
            .define({{"INDEX_SIZE", index_size}, {"THREADS", element_threads(device)}});
    }
};

/// Returns the elements in the form that keys.glsl reads: packed, and a word or more each.
Buffer key_source(const Buffer& x) { return packed_as(x, array::computed_as(x.dtype()->scalar)); }

/// Returns one word of each element's key, with each row in the given order if there is one.
Buffer word_of_keys(const RowSort& sort, std::uint32_t word, const std::optional<Buffer>& order) {
    const Device device = sort.keys.device();
    const std::uint64_t count = sort.keys.count(), threads = element_threads(device.info());
    const bool wide = array::needs_wide_indices(count, device.info());
    Buffer words = new_array(Scalar::u32, sort.keys.shape(), device);
    runtime::ArrayArguments arguments(device.info());
    arguments.add(std::uint32_t{0});
    arguments.add_array(sort.keys, false);
    arguments.add_array(words, true);
    if (order) arguments.add_array(*order, false);
    add_index(arguments, count, wide);
    add_index(arguments, sort.length(), wide);
    arguments.add(word);
    const ElementRecipe recipe{false, sort.type, wide, order ? size_of(order->dtype()->scalar) : 0};
    // Each element may cost a whole cache line.
    dispatch_in_pieces(kernel_of(recipe, device), arguments, divide_up(count, threads),
                       64 * threads, device);
    return words;
}

/// Sorts by each word of the keys in turn, from the least significant.
SortedRows sort_by_words(const RowSort& sort) {
    const Scalar index = index_type(sort.length(), sort.keys.device().info());
    std::optional<Buffer> order;
    for (std::uint32_t word = key_words(sort.type); word-- > 0;) {
        order = radix_sort({.keys = word_of_keys(sort, word, order),
                            .type = Scalar::u32,
                            .descending = sort.descending,
                            .payload = order ? Payload::values : Payload::indices,
                            .values = order,
                            .payload_type = index})
                    .payload;
    }
    if (!sort.wants_keys) return {{}, order};
    return {reordered_rows(sort.keys, order.value()), order};
}

}  // namespace

SortedRows sort_rows(const RowSort& sort) {
    if (suits_merge_sort(sort)) return merge_sort(sort);
    if (key_words(sort.type) > 1) return sort_by_words(sort);
    RowSort aligned = sort;
    aligned.keys = array::packed(sort.keys, 16);
    return radix_sort(aligned);
}

Buffer sorting_order(const Buffer& x, bool descending) {
    const Device device = x.device();
    if (x.count() == 0) return new_array(Scalar::i32, x.shape(), device);
    return sort_rows({.keys = key_source(x),
                      .type = x.dtype()->scalar,
                      .descending = descending,
                      .wants_keys = false,
                      .payload = Payload::indices,
                      .payload_type = index_type(x.shape().back(), device.info())})
        .payload.value();
}

Buffer sorted_rows(const Buffer& x, bool descending) {
    const Scalar type = x.dtype()->scalar;
    if (x.count() == 0) return new_array(type, x.shape(), x.device());
    const Buffer sorted = sort_rows({key_source(x), type, descending}).keys.value();
    return array::computed_as(type) == type ? sorted : packed_as(sorted, type);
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
    const Scalar type = haystack.dtype()->scalar, index = index_type(sorted.count(), device.info());
    const bool wide =
        array::needs_wide_indices(std::max(sorted.count(), values.count()), device.info());
    Buffer places = new_array(index, values.shape(), device);
    runtime::ArrayArguments arguments(device.info());
    arguments.add(std::uint32_t{0});
    arguments.add_array(haystack, false);
    arguments.add_array(needles, false);
    arguments.add_array(places, true);
    add_index(arguments, sorted.count(), wide);
    add_index(arguments, values.count(), wide);
    arguments.add(static_cast<std::uint32_t>(after_equal));
    const std::uint64_t threads = element_threads(device.info());
    const auto probes = static_cast<std::uint64_t>(std::bit_width(sorted.count()));
    dispatch_in_pieces(kernel_of(ElementRecipe{true, type, wide, size_of(index)}, device),
                       arguments, divide_up(values.count(), threads), 32 * threads * probes,
                       device);
    return places;
}

}  // namespace pumice::ops
