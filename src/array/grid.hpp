#pragma once

// How the threads of a device share the work of a Plan.
//
// In a kernel that reduces, each row is given to a power of two of threads, its *lanes*, which step
// along the inner axes together and then combine their results. In any other kernel all the axes
// count as inner, and each thread handles a few elements.
//
// Shapes, strides and values are arguments. A kernel depends only on the steps, the number of axes
// that remain after merging, and on which strides are 0, 1 or equal to each other.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "array/plan.hpp"
#include "pumice/device.hpp"

namespace pumice::array {

/// A Tuning holds what the choice of a Grid and the code of a kernel need to know of a device.
struct Tuning {
    explicit Tuning(const DeviceInfo& device);

    /// Whether the threads of a workgroup should share a row. On a CPU, barriers cost too much.
    bool cooperates;
    std::uint32_t workgroup_size;
    /// The size of the subgroups to shuffle in, or 0 to exchange through shared memory alone.
    std::uint32_t subgroup_size = 0;
    bool has_int64;
};

/// An Indexer turns the kernel's index into that of an element. References with equal strides share
/// one, and differ in their address.
struct Indexer {
    /// The index at the origin. It is not 0 only if a stride is negative.
    std::int64_t start = 0;
    std::array<std::int64_t, max_axes> strides{};
};

/// A Placement says how the kernel finds a Reference's elements.
struct Placement {
    std::size_t indexer = 0;
    /// The byte offset, or the coordinate, that index 0 stands for.
    std::int64_t base = 0;
};

class Grid {
public:
    /// Orders and merges the axes of a plan, and chooses the lanes. It sets each step's `varies`.
    /// `chunk` is not 0 for a split reduction, whose first axis counts chunks of the inner ones.
    void arrange(Plan& plan, const Tuning& tuning, std::uint64_t chunk = 0);

    /// Returns into how many chunks each row should be split to keep the device busy: 1 if none.
    std::uint64_t splits(const Tuning& tuning) const;
    /// Replaces `key` with bytes that are equal for two plans only if one kernel serves both.
    void write_key(const Plan& plan, std::string& key) const;

    /// The axes from `outer_rank` on are the inner ones.
    std::size_t rank = 0, outer_rank = 0;
    std::array<std::uint64_t, max_axes> lengths{};
    std::uint64_t rows = 1, row_length = 1, chunk = 0;
    std::vector<Indexer> indexers;
    /// The placement of each of the plan's references.
    std::vector<Placement> placements;

    bool reduces = false;
    /// Whether indices need more than 31 bits.
    bool wide = false;
    /// The number of elements that a thread loads before it computes with any of them.
    std::uint32_t unroll = 1;
    /// A thread's lane is `lane_bits` bits of its index, from bit `lane_shift` up.
    std::uint32_t lane_bits = 0, lane_shift = 0;
    std::uint64_t workgroups = 0;
    /// A rough count of the instructions that one workgroup executes.
    double workgroup_cost = 0;

private:
    void order_axes(const Plan& plan);
    void place_references(const Plan& plan);
    void mark_varying_steps(Plan& plan) const;
    void choose_lanes(const Plan& plan, const Tuning& tuning);

    /// The plan's axis that gives the strides of each of these.
    std::array<std::uint8_t, max_axes> source_axes_{};
    bool stores_whole_rows_ = false;
};

}  // namespace pumice::array
