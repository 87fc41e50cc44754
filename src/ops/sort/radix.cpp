#include "ops/sort/radix.hpp"

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <utility>

#include "array/index_width.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/recipes.hpp"
#include "ops/scan/accumulate.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"

namespace pumice::ops {
namespace {

constexpr std::uint32_t digits = 256;

/// Returns how many runs a row may have before a scan's dispatch costs less than each workgroup's
/// adding up of their counts.
std::uint64_t most_unscanned_runs(const DeviceInfo& device) {
    return device.kind == DeviceKind::discrete ? 192 : 64;
}

/// Returns the words of shared memory for a tile's keys and counters. Three more sets of counters
/// allow for the displacements, the totals and the emulation of subgroups.
std::uint32_t shared_words(const DeviceInfo& device) {
    return (device.limits.max_shared_memory / 4) - (3 * digits);
}

/// A Tiling is the workgroup shape of the sort kernels.
struct Tiling {
    std::uint32_t subgroups, lanes, keys_per_thread;

    auto operator<=>(const Tiling&) const = default;

    std::uint32_t keys() const { return subgroups * lanes * keys_per_thread; }
    /// Returns the shared memory that the keys and the counters take, unless they are overlaid.
    std::uint32_t words() const { return keys() + (subgroups * digits); }

    /// Returns how many keys one workgroup handles: so many that its 256 counts are small beside
    /// them.
    std::uint32_t run_length() const {
        return static_cast<std::uint32_t>(round_up(std::uint64_t{16} * digits, keys()));
    }
};

/// Returns the tiling that moves the most keys in a second.
Tiling large_tiling(const DeviceInfo& device) {
    // A subgroup's counters take 1 KiB. They get a quarter of the shared memory, and keys the rest.
    const DeviceLimits& limits = device.limits;
    const auto [lanes, emulated] = subgroups_for(device);
    const std::uint32_t subgroups = std::min(
        {emulated ? 2U : 12U, limits.max_shared_memory / 4096, max_threads(device) / lanes});
    const std::uint32_t spare_words = shared_words(device) - (subgroups * digits);
    // On the CPU more keys only take longer to compile.
    const std::uint32_t most_keys = device.kind == DeviceKind::cpu ? 8 : 22;
    return {subgroups, lanes, std::min(most_keys, spare_words / (subgroups * lanes))};
}

Tiling tiling_for(std::uint64_t rows, std::uint64_t length, const DeviceInfo& device) {
    const Tiling large = large_tiling(device);
    if (device.kind != DeviceKind::discrete || subgroups_for(device).emulated) return large;
    // While a GPU can run all tiles at once, a pass lasts as long as one invocation's keys take.
    // Smaller tiles also waste less on the end of a short row.
    constexpr std::uint64_t most_tiles_at_once = 132;
    const std::uint64_t padded = round_up(length, large.run_length());
    constexpr std::uint32_t subgroups = 16;
    for (const std::uint32_t keys_per_thread : {8U, 16U}) {
        const Tiling small{subgroups, large.lanes, keys_per_thread};
        if (subgroups * small.lanes > max_threads(device) ||
            std::max(small.keys(), subgroups * digits) > shared_words(device))
            break;
        const std::uint64_t runs = divide_up(length, small.run_length());
        if (rows * runs <= most_tiles_at_once || 5 * runs * small.run_length() <= 4 * padded)
            return small;
    }
    return large;
}

/// A PassRecipe stands for sort_move.comp with this `payload`, or else for sort_count.comp.
struct PassRecipe {
    Tiling tiling;
    bool floats, wide, scanned;
    std::optional<Payload> payload{};
    std::uint32_t value_words = 0;

    auto operator<=>(const PassRecipe&) const = default;

    Variant variant(const DeviceInfo& device) const {
        Variant variant = positioned(payload ? "sort/sort_move.comp" : "sort/sort_count.comp", wide,
                                     payload.value_or(Payload::nothing));
        variant.define({{"ELEMENT", floats ? "FLOAT32" : "UINT32"}, {"SCANNED", scanned}});
        if (!payload) return variant.define({{"THREADS", tiling.subgroups * tiling.lanes}});
        return variant
            .define({{"KEYS", tiling.keys_per_thread},
                     {"VALUE_WORDS", value_words},
                     {"OVERLAID", tiling.words() > shared_words(device)}})
            .with_subgroups(tiling.subgroups, device);
    }
};

/// Returns the range of the bytes, from the lowest, in which the keys of a type can differ.
std::pair<std::uint32_t, std::uint32_t> significant_bytes(Scalar type) {
    if (!is_float(type)) return {0, size_of(type)};
    return {type == Scalar::f32 ? 0 : type == Scalar::f16 ? 1 : 2, 4};
}

/// Returns the number that takes the order (see order.glsl) of a type's lowest value to 0.
std::uint32_t bias_of(Scalar type) {
    constexpr std::uint32_t order_of_minus_infinity = 0x007F'FFFF;
    if (is_float(type)) return 0U - order_of_minus_infinity;
    return is_signed_integer(type) ? 1U << ((8 * size_of(type)) - 1) : 0;
}

}  // namespace

SortedRows radix_sort(const RowSort& sort) {
    const Device device = sort.keys.device();
    const Shape& shape = sort.keys.shape();
    const Scalar type = sort.keys.dtype()->scalar;
    const std::uint64_t count = sort.keys.count(), length = sort.length(), rows = count / length;
    const bool has_payload = sort.payload != Payload::nothing;
    const std::uint32_t value_words = has_payload ? size_of(sort.payload_type) / 4 : 1;
    const bool wide = array::needs_wide_indices(count, device.info());
    const Tiling tiling = tiling_for(rows, length, device.info());
    const std::uint64_t runs = divide_up(length, tiling.run_length());
    const bool scanned = runs > most_unscanned_runs(device.info());
    const PassRecipe counter{tiling, type == Scalar::f32, wide, scanned};
    const auto [first_byte, end_byte] = significant_bytes(sort.type);

    runtime::ArrayArguments arguments(device.info());
    const auto begin = [&](const Buffer& keys) {
        arguments.clear();
        arguments.add(std::uint32_t{0});
        arguments.add_array(keys, false);
    };
    const auto dispatch = [&](const PassRecipe& recipe, std::uint32_t byte) {
        for (const std::uint32_t number :
             {tiling.run_length(), 8 * byte, bias_of(sort.type), sort.descending ? ~0U : 0U,
              static_cast<std::uint32_t>(runs)})
            arguments.add(number);
        add_index(arguments, length, wide);
        dispatch_in_pieces(kernel_of(recipe, device), arguments, rows * runs,
                           std::uint64_t{16} * tiling.run_length(), device);
    };

    const Buffer counts =
        new_array(wide ? Scalar::u64 : Scalar::u32, {digits * rows * runs}, device);
    std::array<SortedRows, 2> targets;
    SortedRows source{sort.keys, sort.values};
    for (std::uint32_t byte = first_byte; byte < end_byte; ++byte) {
        const Buffer keys = source.keys.value();
        begin(keys);
        arguments.add_array(keys, false);
        arguments.add_array(counts, true);
        dispatch(counter, byte);
        const Buffer sums = scanned ? accumulate(array::Reducer::sum, counts, 0) : counts;

        SortedRows& target = targets.at(byte % 2);
        if (!target.keys) target.keys = new_array(type, shape, device);
        if (has_payload && !target.payload)
            target.payload = new_array(sort.payload_type, shape, device);
        PassRecipe mover = counter;
        mover.payload = source.payload ? Payload::values : sort.payload;
        mover.value_words = value_words;
        begin(keys);
        arguments.add_array(sums, false);
        arguments.add_array(*target.keys, true);
        if (target.payload) arguments.add_array(*target.payload, true);
        if (source.payload) arguments.add_array(*source.payload, false);
        dispatch(mover, byte);
        source = target;
    }
    return source;
}

}  // namespace pumice::ops
