// shaders/compact.comp describes the stages.

#include "ops/scan/compaction.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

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
/// Each workgroup sums the counts of all before it, as the host does, so there must be few.
constexpr std::uint64_t most_groups = 512;

/// Waits for the counts that the workgroups have reported, and returns their sum.
std::uint64_t reported_total(vulkan::Memory& report) {
    std::uint64_t total = 0;
    // A download this small is visited by one thread.
    vulkan::download({&report, 0, report.size()},
                     [&](std::uint64_t /*offset*/, std::span<const std::byte> bytes) {
                         for (std::size_t at = 0; at < bytes.size(); at += 4) {
                             std::uint32_t count = 0;
                             std::memcpy(&count, &bytes[at], 4);
                             total += count;
                         }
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
    const Buffer flags = packed_as(mask, Scalar::boolean, 16);

    const Subgroups subgroup = subgroups_for(info);
    const std::uint32_t subgroups =
        subgroup.emulated ? 1 : std::min(8U, max_threads(info) / subgroup.lanes);
    const std::uint64_t threads = std::uint64_t{subgroups} * subgroup.lanes;
    const std::uint64_t tiles = divide_up(count, 32 * threads);
    const std::uint64_t group_tiles =
        tiles <= most_tiles_alone ? tiles : divide_up(tiles, most_groups);
    const std::uint64_t groups = divide_up(tiles, group_tiles);

    runtime::ArrayArguments arguments(info);
    const auto run = [&](std::string_view stage) {
        arguments.add(static_cast<std::uint32_t>(count));
        arguments.add(static_cast<std::uint32_t>(group_tiles));
        Variant variant("scan/compact.comp", {{"STAGE", stage}});
        arguments.dispatch(array_kernel_for(variant.with_subgroups(subgroups, info), device),
                           {groups, 1, 1});
        arguments.clear();
    };

    const vulkan::MemoryPtr report = vulkan::Memory::make(
        device.context(), vulkan::MemoryKind::snapshot, 4 * groups, vulkan::HoldsPointers::no);
    arguments.add_array(flags, false);
    arguments.add_array(flags, false);
    arguments.add_array(*report, 0, true);
    if (groups == 1) {
        const Buffer positions = new_array(Scalar::i32, {count}, device);
        arguments.add_array(positions, true);
        run("ALONE");
        return packed_part(positions, {reported_total(*report)});
    }

    const Buffer words = new_array(Scalar::u32, {tiles * threads}, device);
    const Buffer counts = new_array(Scalar::u32, {groups}, device);
    arguments.add_array(words, true);
    arguments.add_array(counts, true);
    run("COUNT");
    Buffer positions = new_array(Scalar::i32, {reported_total(*report)}, device);
    if (positions.count() == 0) return positions;
    arguments.add_array(words, false);
    arguments.add_array(counts, false);
    arguments.add_array(positions, true);
    run("WRITE");
    return positions;
}

}  // namespace pumice::ops
