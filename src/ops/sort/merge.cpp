#include "ops/sort/merge.hpp"

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <optional>

#include "array/index_width.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/recipes.hpp"
#include "support/checked.hpp"

namespace pumice::ops {
namespace {

/// The keys in a tile, unless a row that fits a larger one is worth it.
constexpr std::uint32_t small_tile = 1024;
constexpr std::uint32_t most_ways = 4;

/// A MergeRecipe stands for merge_tiles.comp with this `tile`, or else for merge_runs.comp.
struct MergeRecipe {
    Scalar type;
    bool wide, moves_keys;
    Payload payload;
    std::uint32_t tile = 0, ways = 0;

    auto operator<=>(const MergeRecipe&) const = default;

    std::uint32_t threads(const DeviceInfo& device) const {
        if (tile == 0) return 128;
        return std::min(tile / (tile <= small_tile ? 4 : 8), std::bit_floor(max_threads(device)));
    }

    Variant variant(const DeviceInfo& device) const {
        const char* file = tile != 0 ? "sort/merge_tiles.comp" : "sort/merge_runs.comp";
        return keyed(positioned(file, wide, payload), type)
            .define({{"MOVES_KEYS", moves_keys},
                     {"THREADS", threads(device)},
                     {"ITEMS", tile / threads(device)},
                     {"WAYS", ways}});
    }
};

/// Returns the most keys that a workgroup can sort in shared memory, where each also has an index.
std::uint32_t largest_tile(Scalar type, const DeviceInfo& device) {
    const std::uint32_t words = device.limits.max_shared_memory / 4;
    return std::bit_floor(
        std::min({4096U, 8 * max_threads(device), words / (key_words(type) + 1)}));
}

/// Returns the most keys for which merging runs in global memory beats the radix sort.
std::uint64_t most_merged_keys(Scalar type, const DeviceInfo& device) {
    return std::uint64_t{key_words(type)} << (device.kind == DeviceKind::discrete ? 17U : 14U);
}

std::uint32_t tile_for(const RowSort& sort, const DeviceInfo& device) {
    const std::uint32_t largest = largest_tile(sort.type, device);
    // Few rows are better spread over many workgroups, at the price of a second dispatch.
    const bool spread = sort.keys.count() <= most_merged_keys(sort.type, device);
    const std::uint64_t padded = std::bit_ceil(sort.length());
    if (padded <= small_tile) return std::min(small_tile, largest);
    if (!spread) return static_cast<std::uint32_t>(padded);
    // A tile of twice the size costs less than a pass that merges only two ways.
    const bool odd = std::countr_zero(padded / small_tile) % 2 != 0;
    return std::min(odd ? 2 * small_tile : small_tile, largest);
}

/// Dispatches one of the kernels on `source`, whose payload is that of the runs so far.
SortedRows run(const MergeRecipe& recipe, const RowSort& sort, const SortedRows& source,
               std::uint32_t run_bits) {
    const Device device = sort.keys.device();
    const Shape& shape = sort.keys.shape();
    const std::uint64_t count = sort.keys.count(), length = sort.length(), rows = count / length;
    SortedRows target;
    if (recipe.moves_keys) target.keys = new_array(recipe.type, shape, device);
    if (recipe.payload != Payload::nothing)
        target.payload = new_array(sort.payload_type, shape, device);

    runtime::ArrayArguments arguments(device.info());
    arguments.add(std::uint32_t{0});
    arguments.add_array(source.keys.value(), false);
    if (target.keys) arguments.add_array(*target.keys, true);
    if (target.payload) arguments.add_array(*target.payload, true);
    if (recipe.payload == Payload::values) arguments.add_array(source.payload.value(), false);
    add_index(arguments, rows, recipe.wide);
    arguments.add(static_cast<std::uint32_t>(length));
    arguments.add(run_bits);
    arguments.add(sort.descending ? ~0U : 0U);

    const std::uint64_t group_keys = recipe.tile != 0 ? recipe.tile : recipe.threads(device.info());
    const std::uint64_t groups = recipe.tile != 0 ? divide_up(rows, recipe.tile >> run_bits) *
                                                        divide_up(length, 1U << run_bits)
                                                  : divide_up(count, group_keys);
    // The comparisons take longer than the traffic to memory.
    dispatch_in_pieces(kernel_of(recipe, device), arguments, groups,
                       group_keys * 8 * (key_words(recipe.type) + run_bits), device);
    return target;
}

}  // namespace

bool suits_merge_sort(const RowSort& sort) {
    const Device owner = sort.keys.device();
    const DeviceInfo& device = owner.info();
    return sort.payload_type != Scalar::i64 &&
           (sort.length() <= largest_tile(sort.type, device) ||
            sort.keys.count() <= most_merged_keys(sort.type, device));
}

SortedRows merge_sort(const RowSort& sort) {
    const Device owner = sort.keys.device();
    const DeviceInfo& device = owner.info();
    const Scalar type = sort.keys.dtype()->scalar;
    const std::uint64_t length = sort.length();
    const std::uint32_t tile = tile_for(sort, device);
    const bool wide = array::needs_wide_indices(sort.keys.count(), device);
    const auto bits_for = [](std::uint64_t count) {
        return static_cast<std::uint32_t>(std::bit_width(count - 1));
    };

    const std::uint32_t row_bits = bits_for(length);
    std::uint32_t run_bits = std::min(row_bits, bits_for(tile));
    SortedRows sorted =
        run({type, wide, sort.wants_keys || run_bits < row_bits, sort.payload, tile}, sort,
            {sort.keys, sort.values}, run_bits);

    const Payload payload = sort.payload == Payload::nothing ? sort.payload : Payload::values;
    while (run_bits < row_bits) {
        // The work grows with the ways, so the passes that remain get equal shares of them.
        const std::uint32_t bits = row_bits - run_bits;
        const auto step =
            static_cast<std::uint32_t>(divide_up(bits, divide_up(bits, bits_for(most_ways))));
        sorted = run({type, wide, sort.wants_keys || step < bits, payload, 0, 1U << step}, sort,
                     sorted, run_bits);
        run_bits += step;
    }
    return sorted;
}

}  // namespace pumice::ops
