#include "ops/sort/radix.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/pieces.hpp"
#include "support/checked.hpp"

namespace pumice::ops {
namespace {

constexpr std::uint64_t digits = 256;

/// The workgroup shape of the sort kernels. `run_length` is how many keys one workgroup handles.
struct Tiling {
    std::uint32_t subgroups, keys_per_thread;
    std::uint64_t run_length;
};

Tiling tiling_for(const DeviceInfo& device) {
    // A subgroup's counters take 1 KiB. They get a quarter of the shared memory, and keys the rest.
    const DeviceLimits& limits = device.limits;
    const std::uint32_t lanes = subgroups_for(device).lanes;
    const std::uint32_t subgroups =
        std::min({subgroups_for(device).emulated ? 2U : 12U, limits.max_shared_memory / 4096,
                  max_threads(device) / lanes});
    const std::uint32_t threads = subgroups * lanes;
    // Two more sets of counters allow for the displacements, the totals and the emulation.
    const auto spare_words =
        static_cast<std::uint32_t>((limits.max_shared_memory / 4) - ((subgroups + 2) * digits));
    // On the CPU more keys only take longer to compile.
    const std::uint32_t keys =
        std::min(device.kind == DeviceKind::cpu ? 8U : 22U, spare_words / threads);
    // A run is long enough that its 256 counts are small compared with its keys.
    return {subgroups, keys, round_up(32 * digits, std::uint64_t{threads} * keys)};
}

}  // namespace

Sorted<Buffer> radix_sort(const Buffer& keys, Payload payload, const Buffer& values,
                          std::uint32_t key_bytes) {
    const Device device = keys.device();
    const std::uint64_t count = keys.count(), length = keys.shape().back(), rows = count / length;
    const Tiling tiling = tiling_for(device.info());
    const std::uint64_t runs = divide_up(length, tiling.run_length);
    const std::string_view element = type_macro(keys.dtype()->scalar);

    const Kernel counter =
        kernel_for({"sort/sort_count.comp",
                    {{"ELEMENT", element},
                     {"ROWS", rows > 1},
                     {"THREADS", tiling.subgroups * subgroups_for(device.info()).lanes}}},
                   device);
    const auto mover_for = [&](Payload moved) {
        constexpr std::array names{"NOTHING", "VALUES", "INDICES"};
        return kernel_for(
            Variant("sort/sort_move.comp", {{"ELEMENT", element},
                                            {"ROWS", rows > 1},
                                            {"KEYS", tiling.keys_per_thread},
                                            {"PAYLOAD", names.at(static_cast<std::size_t>(moved))}})
                .with_subgroups(tiling.subgroups, device.info()),
            device);
    };

    const auto dispatch_runs = [&](const Kernel& kernel) {
        const std::uint64_t piece = items_per_piece(16 * tiling.run_length, 1, device.info());
        run_in_pieces(rows * runs, piece, device, [&](std::uint64_t first, std::uint64_t groups) {
            kernel.set("first_run", first);
            kernel.dispatch(groups);
        });
    };

    const auto allocate = [&] {
        return Sorted<Buffer>{scratch_words(count, device),
                              payload == Payload::nothing ? values : scratch_words(count, device)};
    };
    const std::array targets{allocate(), allocate()};
    const Buffer counts = Buffer::empty({digits * rows * runs}, type_of<std::uint32_t>(), device);
    Sorted<Buffer> source{keys.as_bytes(), values.as_bytes()};
    for (std::uint32_t pass = 0; pass < key_bytes; ++pass) {
        const Record shared{{"keys", source.keys},
                            {"count", length},
                            {"run_length", tiling.run_length},
                            {"shift", 8 * pass},
                            {"runs", runs}};
        counter.set(shared);
        counter.set("counts", counts);
        dispatch_runs(counter);

        const Sorted<Buffer>& target = targets[pass % 2];
        const Kernel mover =
            mover_for(payload == Payload::indices && pass > 0 ? Payload::values : payload);
        mover.set(shared);
        mover.set({{"positions", scan(counts, {.exclusive = true})}, {"moved_keys", target.keys}});
        if (payload != Payload::nothing) {
            mover.set({{"values", source.values}, {"moved_values", target.values}});
        }
        dispatch_runs(mover);
        source = target;
    }
    return {source.keys.view(keys.shape(), keys.dtype()), source.values};
}

}  // namespace pumice::ops
