#pragma once

// How the threads of a device share the work of a Plan.
//
// In a kernel that reduces, each row is given to a power of two of threads, its *lanes*, which step
// along the inner axes together and then combine their results. In any other kernel all the axes
// count as inner, and each thread handles a few elements.
//
// If there are too few rows to fill the device, each is cut into *parts*, for several workgroups.
// The one that finishes last combines their results, and does the rest of the kernel.
//
// Large work whose arrays are suitably aligned moves *vectors*: up to 16 bytes of elements that
// are neighbours along one axis. That is the last inner axis, or else the last outer one, in which
// case each thread has several rows.
//
// If element-wise work has arrays that are contiguous along different axes, as in a transposition,
// each workgroup takes a *tile* of those two axes, so that it uses whole cache lines of all arrays.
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
#include "support/checked.hpp"

namespace pumice::array {

/// A Tuning holds what the choice of a Grid and the code of a kernel need to know of a device.
struct Tuning {
    explicit Tuning(const DeviceInfo& device);

    /// Whether the threads of a workgroup should share a row. On a CPU, barriers cost too much.
    bool cooperates;
    std::uint32_t workgroup_size;
    /// The size of the subgroups to shuffle in, or 0 to exchange through shared memory alone.
    std::uint32_t subgroup_size = 0;
    /// Whether kernels may move vectors, for which they view an array's address as another type.
    bool moves_vectors;
    /// How many instructions one dispatch may have. A GPU's watchdog ends a submission that runs
    /// for 2 seconds, and the slowest of each kind take a fraction of that. A CPU has no watchdog,
    /// but pieces let a program that is interrupted end soon.
    double most_cost_at_once;
    /// The number of elements from which indices are wide.
    std::uint64_t narrow_limit;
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
    /// The most `row_groups` of a kernel whose rows are cut into parts.
    static constexpr std::uint64_t most_row_groups = 4096;
    /// A tile is a square with this side, for a workgroup of 256 threads that take 4 elements each.
    static constexpr std::uint32_t tile_side = 32;

    /// Orders and merges the axes of a plan, and chooses the lanes. It sets each step's `varies`.
    /// `chunk` is not 0 for a split reduction, whose first axis counts chunks of the inner ones.
    void arrange(Plan& plan, const Tuning& tuning, std::uint64_t chunk = 0);

    /// Returns into how many pieces each row should be cut to keep the device busy: 1 if none.
    std::uint64_t splits(const Tuning& tuning) const;
    /// Returns the length of a piece if rows are cut into about `count`. It is a multiple of a
    /// workgroup's reach, so that loads stay aligned.
    std::uint64_t piece_length(std::uint64_t count) const;
    /// Cuts the rows into about `count` parts within this one kernel. Returns false if it cannot.
    bool cut_into_parts(std::uint64_t count, const Tuning& tuning);
    /// Returns the number of steps that the kernel's index takes along an axis: tiles, or elements.
    std::uint64_t steps_along(std::size_t axis) const {
        return tiled && axis + 2 >= rank ? divide_up(lengths[axis], tile_side) : lengths[axis];
    }
    /// Returns whether the kernel moves the elements of a step's array as vectors.
    bool moves_as_vectors(const Step& step) const;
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
    /// Whether the kernel has one reduction, and no use for the rows' elements after it.
    bool reads_rows_once = false;
    /// Whether indices need more than 31 bits.
    bool wide = false;
    /// Whether workgroups take tiles of the last two axes.
    bool tiled = false;
    /// The number of elements or vectors that a thread loads before it computes with any of them.
    std::uint32_t unroll = 1;
    /// A vector has this many elements of one row, or else one element each of this many rows.
    std::uint32_t elements_per_load = 1, rows_per_thread = 1;
    std::size_t vector_axis = 0;
    /// Each of the `row_groups` has a workgroup for each part.
    std::uint64_t row_groups = 0, parts = 1, part_length = 0;
    /// A thread's lane is `lane_bits` bits of its index, from bit `lane_shift` up.
    std::uint32_t lane_bits = 0, lane_shift = 0;
    std::uint64_t workgroups = 0;
    /// A rough count of the instructions that one workgroup executes.
    double workgroup_cost = 0;

private:
    void order_axes(const Plan& plan);
    bool choose_tiles(const Plan& plan, const Tuning& tuning);
    void place_references(const Plan& plan, std::uint64_t narrow_limit);
    void mark_varying_steps(Plan& plan) const;
    bool runs_across_rows(const Plan& plan) const;
    std::uint32_t vector_length(const Plan& plan, bool across) const;
    void choose_lanes(const Plan& plan, const Tuning& tuning);

    /// The plan's axis that gives the strides of each of these.
    std::array<std::uint8_t, max_axes> source_axes_{};
    bool stores_whole_rows_ = false;
};

}  // namespace pumice::array
