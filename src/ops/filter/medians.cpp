// Runs a pass of medians in two steps. The first extends the array by its mode, and turns each
// element into an unsigned key of the same order. The second, which reads each key many times, then
// needs to know neither edges nor types.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <string>

#include "array/array.hpp"
#include "ops/filter/launch.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/recipes.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::ops::filter {
namespace {

/// Returns how many words of keys a network may hold in registers. A CPU driver would take longer
/// to compile a larger network than it would save.
std::uint64_t max_network_words(const DeviceInfo& device) {
    return device.kind == DeviceKind::cpu ? 64 : 128;
}

/// Returns the GLSL statements of Batcher's merge exchange sort. The driver's compiler drops the
/// comparisons on which the middle key does not depend.
std::string sorting_network(std::uint64_t count) {
    std::string statements;
    const std::uint64_t half = std::bit_ceil(count) / 2;
    for (std::uint64_t bit = half; bit > 0; bit /= 2) {
        const auto compare = [&](std::uint64_t distance, std::uint64_t wanted) {
            for (std::uint64_t i = 0; i + distance < count; ++i) {
                if ((i & bit) == wanted)
                    statements += text::cat("ORDER(", i, ", ", i + distance, ") ");
            }
        };
        compare(bit, 0);
        for (std::uint64_t span = half; span > bit; span /= 2) compare(span - bit, bit);
    }
    return statements;
}

std::uint32_t key_size(std::uint32_t element_size) { return std::max(element_size, 4U); }

struct KeysRecipe {
    Variant variant(const DeviceInfo& /*device*/) const {
        return {"filter/median_keys.comp",
                {{"THREADS", threads},
                 {"SOURCE_SIZE", source_size},
                 {"TARGET_SIZE", key_size(source_size)}}};
    }
    auto operator<=>(const KeysRecipe&) const = default;

    std::uint32_t source_size;
};

struct MedianRecipe {
    Variant variant(const DeviceInfo& /*device*/) const {
        return {"filter/median.comp",
                {{"THREADS", threads},
                 {"SOURCE_SIZE", key_size(target_size)},
                 {"TARGET_SIZE", target_size},
                 {"NETWORK_KEYS", network_keys},
                 {"NETWORK", sorting_network(network_keys)}}};
    }
    auto operator<=>(const MedianRecipe&) const = default;

    std::uint32_t target_size;
    /// The number of keys in a window, or 0 if that is too many for a network.
    std::uint64_t network_keys;
};

/// Returns the bits of a number that is cast to `type`.
std::uint64_t bits_as(Scalar type, double number) {
    std::uint64_t bits = 0;
    if (is_float(type)) {
        Array::view(&number, type_of<double>(), {})
            .copy_to(Array::view(&bits, scalar_type(type), {}));
    } else {
        const auto constant = array::Constant::of(type, std::complex(number));
        std::memcpy(&bits, constant.bytes.data(), sizeof bits);
    }
    return bits;
}

/// Adds the members of an Ordering: see shaders/keys.glsl.
void add_ordering(runtime::ArrayArguments& arguments, Scalar type, std::uint32_t size) {
    const std::uint32_t top_bit = 1U << (std::min(8 * size, 32U) - 1);
    const std::uint64_t infinity = is_float(type) ? bits_as(type, INFINITY) : 0;
    arguments.add(top_bit | (top_bit - 1));
    arguments.add(is_float(type) || is_signed_integer(type) ? top_bit : 0U);
    arguments.add(static_cast<std::uint32_t>(size == 8 ? infinity >> 32U : infinity));
}

/// Returns the offset of each key of a window from the window's corner.
std::vector<std::uint32_t> offsets_in(const Pass& pass, std::span<const Axis> axes) {
    std::vector<std::uint32_t> offsets;
    for (std::size_t place = 0; place < pass.weights.size(); ++place) {
        if (std::isnan(pass.weights[place])) continue;
        const auto position = position_in_window(place, axes);
        std::uint64_t offset = 0;
        for (std::size_t i = 0; i < axes.size(); ++i) offset += position.at(i) * axes[i].stride;
        offsets.push_back(static_cast<std::uint32_t>(offset));
    }
    return offsets;
}

}  // namespace

void run_medians(const Pass& pass, const Buffer& source, const Buffer& target) {
    const Device device = source.device();
    const std::uint32_t size = element_size(source), key_words = key_size(size) / 4;
    const Shape padded = padded_shape(source.shape(), pass);
    const std::uint64_t key_count = product(padded), count = source.count();
    const Buffer keys = new_array(Scalar::u32, {key_count * key_words}, device);
    // Both kernels take the lengths of the array, and the strides of the keys.
    std::vector<Axis> axes = axes_of(pass, padded);
    for (Axis& axis : axes) axis.length -= axis.size - 1;

    runtime::ArrayArguments arguments =
        window_arguments(source, keys, key_count, bits_as(pass.result, pass.cval), axes);
    add_ordering(arguments, pass.result, size);
    dispatch_in_pieces(kernel_of(KeysRecipe{size}, device), arguments,
                       divide_up(key_count, threads), threads * 8 * key_words, device);

    const std::vector<std::uint32_t> offsets = offsets_in(pass, axes);
    const Buffer table(offsets, device);
    const bool has_network = offsets.size() * key_words <= max_network_words(device.info());
    const MedianRecipe recipe{element_size(target), has_network ? offsets.size() : 0};
    arguments = window_arguments(keys, target, count, 0, axes);
    add_ordering(arguments, pass.result, size);
    arguments.add_array(table, false);
    arguments.add(static_cast<std::uint32_t>(offsets.size()));
    // A read from the cache and its comparison take about as long as moving a byte. A search reads
    // the window at most once for each bit of an element.
    const std::uint64_t item_bytes =
        key_words * (8 + (offsets.size() * (has_network ? 2 : 8 * size)));
    dispatch_in_pieces(kernel_of(recipe, device), arguments, divide_up(count, threads),
                       threads * item_bytes, device);
}

}  // namespace pumice::ops::filter
