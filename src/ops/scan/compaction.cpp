// shaders/compact.comp describes the stages.

#include "ops/scan/compaction.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "array/index_width.hpp"
#include "ops/kernels.hpp"
#include "ops/packed_arrays.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "support/checked.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::ops {
namespace {

/// One workgroup is quicker than two dispatches for up to this many tiles.
constexpr std::uint64_t most_tiles_alone = 3;
/// Each workgroup sums the counts of all before it, as the host does, so there should be few.
constexpr std::uint64_t wanted_groups = 512;
/// This keeps a workgroup short, and its loops within the limit of old lavapipe.
constexpr std::uint64_t most_tiles_in_group = 512;

/// Waits for the counts that the workgroups have reported, and returns their sum.
std::uint64_t reported_total(vulkan::Memory& report) {
    std::atomic<std::uint64_t> total = 0;
    vulkan::download({&report, 0, report.size()},
                     [&](std::uint64_t /*offset*/, std::span<const std::byte> bytes) {
                         std::uint64_t sum = 0;
                         for (std::size_t at = 0; at < bytes.size(); at += 4) {
                             std::uint32_t count = 0;
                             std::memcpy(&count, &bytes[at], 4);
                             sum += count;
                         }
                         total += sum;
                     });
    return total;
}

}  // namespace

Buffer true_positions(const Buffer& mask) {
    const Device device = mask.device();
    const DeviceInfo& info = device.info();
    const std::uint64_t count = mask.count();
    if (count == 0) return new_array(Scalar::i32, {0}, device);
    vulkan::Recording::forbid("make an array whose length depends on a mask");
    const bool wide = array::needs_wide_indices(count, info);
    const Scalar position = wide ? Scalar::i64 : Scalar::i32;
    const Buffer flags = packed_as(mask, Scalar::boolean, 16);

    const Subgroups subgroup = subgroups_for(info);
    const std::uint32_t subgroups =
        subgroup.emulated ? 1 : std::min(8U, max_threads(info) / subgroup.lanes);
    const std::uint64_t threads = std::uint64_t{subgroups} * subgroup.lanes;
    const std::uint64_t tiles = divide_up(count, 32 * threads);
    const std::uint64_t group_tiles =
        tiles <= most_tiles_alone ? tiles
                                  : std::min(divide_up(tiles, wanted_groups), most_tiles_in_group);
    const std::uint64_t groups = divide_up(tiles, group_tiles);

    runtime::ArrayArguments arguments(info);
    arguments.add(std::uint32_t{0});
    const auto run = [&](std::string_view stage) {
        add_index(arguments, count, wide);
        arguments.add(static_cast<std::uint32_t>(group_tiles));
        Variant variant("scan/compact.comp", {{"STAGE", stage},
                                              {"Index", array::glsl_index_type(wide)},
                                              {"INDEX_SIZE", size_of(position)}});
        dispatch_in_pieces(array_kernel_for(variant.with_subgroups(subgroups, info), device),
                           arguments, groups, group_tiles * 32 * threads * size_of(position),
                           device);
        arguments.clear();
        arguments.add(std::uint32_t{0});
    };

    const vulkan::MemoryPtr report = vulkan::Memory::make(
        device.context(), vulkan::MemoryKind::snapshot, 4 * groups, vulkan::HoldsPointers::no);
    arguments.add_array(flags, false);
    arguments.add_array(flags, false);
    arguments.add_array(*report, 0, true);
    if (groups == 1) {
        const Buffer positions = new_array(position, {count}, device);
        arguments.add_array(positions, true);
        run("ALONE");
        return packed_part(positions, {reported_total(*report)});
    }

    const Buffer words = new_array(Scalar::u32, {tiles * threads}, device);
    const Buffer counts = new_array(Scalar::u32, {groups}, device);
    arguments.add_array(words, true);
    arguments.add_array(counts, true);
    run("COUNT");
    Buffer positions = new_array(position, {reported_total(*report)}, device);
    if (positions.count() == 0) return positions;
    arguments.add_array(words, false);
    arguments.add_array(counts, false);
    arguments.add_array(positions, true);
    run("WRITE");
    return positions;
}

}  // namespace pumice::ops
