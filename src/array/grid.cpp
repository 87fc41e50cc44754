#include "array/grid.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <tuple>

#include "support/checked.hpp"
#include "support/environment.hpp"

namespace pumice::array {
namespace {

using Op = Step::Op;

/// About this many threads are resident on a large GPU. Fewer leave its memory partly idle.
constexpr std::uint64_t resident_threads = std::uint64_t{1} << 18;
/// No thread loops more often. lavapipe before Mesa 25 ends a shader's loops at 65,535 iterations.
constexpr std::uint64_t longest_loop = 8192;
constexpr std::uint64_t narrow_index_limit = std::uint64_t{1} << 31;

std::uint32_t log2_of(std::uint64_t power) { return std::countr_zero(power); }

}  // namespace

Tuning::Tuning(const DeviceInfo& device)
    : cooperates(device.kind != DeviceKind::cpu || environment_flag("PUMICE_GPU_KERNELS")),
      workgroup_size(
          std::bit_floor(std::min({cooperates ? 256U : 64U, device.limits.max_workgroup_threads,
                                   device.limits.max_workgroup_size[0]}))),
      has_int64(device.has("shaderInt64")) {
    if (cooperates && device.has("VK_SUBGROUP_FEATURE_SHUFFLE_BIT") &&
        device.has("subgroupSizeControl") && device.has("computeFullSubgroups")) {
        subgroup_size =
            std::clamp(32U, device.limits.min_subgroup_size, device.limits.max_subgroup_size);
        // lavapipe's maxComputeWorkgroupSubgroups is 32.
        workgroup_size = std::min(workgroup_size, 32 * subgroup_size);
    }
}

void Grid::arrange(Plan& plan, const Tuning& tuning, std::uint64_t chunk_length) {
    chunk = chunk_length;
    reduces = plan.inner != 0;
    rows = reduces ? plan.extent(false) : 1;
    row_length = plan.extent(reduces);
    order_axes(plan);
    place_references(plan);
    mark_varying_steps(plan);
    choose_lanes(plan, tuning);
}

void Grid::order_axes(const Plan& plan) {
    const auto is_inner = [&](std::size_t axis) { return !reduces || plan.is_inner(axis); };
    // Threads run fastest along the axis where the arrays' elements are closest together.
    std::array<double, max_axes> closeness{};
    std::array<std::uint8_t, max_axes> order{};
    for (std::size_t axis = 0; axis < plan.rank && plan.rank > 1; ++axis) {
        order[axis] = static_cast<std::uint8_t>(axis);
        for (const Reference& reference : plan.references) {
            if (reference.memory == nullptr || reference.access.strides[axis] == 0) continue;
            closeness[axis] += (reference.writes && !reduces ? 1.5 : 1.0) * reference.size /
                               static_cast<double>(std::abs(reference.access.strides[axis]));
        }
    }
    const std::size_t first = chunk != 0 ? 1 : 0;
    std::sort(order.begin() + first, order.begin() + plan.rank, [&](std::size_t a, std::size_t b) {
        return std::tuple(is_inner(a), closeness[a], a) < std::tuple(is_inner(b), closeness[b], b);
    });

    rank = outer_rank = 0;
    for (std::size_t position = 0; position < plan.rank; ++position) {
        const std::size_t axis = order[position];
        const auto continues = [&](const Reference& reference) {
            const auto& strides = reference.access.strides;
            return strides[source_axes_[rank - 1]] ==
                   strides[axis] * static_cast<std::int64_t>(plan.lengths[axis]);
        };
        if (rank > (is_inner(axis) ? outer_rank : first) &&
            std::ranges::all_of(plan.references, continues)) {
            lengths[rank - 1] *= plan.lengths[axis];
        } else {
            lengths[rank++] = plan.lengths[axis];
        }
        source_axes_[rank - 1] = static_cast<std::uint8_t>(axis);
        if (!is_inner(axis)) outer_rank = rank;
    }
}

void Grid::place_references(const Plan& plan) {
    indexers.clear();
    placements.clear();
    wide = std::max(rows, row_length) >= narrow_index_limit;
    for (const Reference& reference : plan.references) {
        const std::uint32_t shift = log2_of(reference.size);
        Indexer indexer;
        std::uint64_t span = 0;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            const std::int64_t stride = reference.access.strides[source_axes_[axis]] >> shift;
            const std::int64_t reach = stride * static_cast<std::int64_t>(lengths[axis] - 1);
            indexer.strides[axis] = stride;
            if (reach < 0) indexer.start -= reach;
            span += std::abs(reach);
        }
        std::int64_t base = reference.access.offset - (indexer.start << shift);
        for (const auto [length, stride] : reference.indexed) {
            const std::int64_t reach = stride * static_cast<std::int64_t>(length - 1);
            if (reach < 0) base += reach;
            span += std::max<std::uint64_t>(std::abs(reach) >> shift, length);
        }
        wide = wide || span >= narrow_index_limit;
        const auto same = std::ranges::find_if(indexers, [&](const Indexer& known) {
            return std::equal(known.strides.begin(), known.strides.begin() + rank,
                              indexer.strides.begin());
        });
        placements.push_back({static_cast<std::size_t>(same - indexers.begin()), base});
        if (same == indexers.end()) indexers.push_back(indexer);
    }
}

void Grid::mark_varying_steps(Plan& plan) const {
    for (Step& step : plan.steps) {
        step.varies = (step.writes() && !reduces) ||
                      (step.op != Op::reduce && std::ranges::any_of(step.used(), [&](StepId id) {
                           return id != no_step && plan.steps[id].varies;
                       }));
        if (step.has_reference()) {
            const auto& strides = indexers[placements[step.slot].indexer].strides;
            step.varies =
                step.varies || std::any_of(strides.begin() + outer_rank, strides.begin() + rank,
                                           [](std::int64_t stride) { return stride != 0; });
        }
    }
}

void Grid::choose_lanes(const Plan& plan, const Tuning& tuning) {
    constexpr std::uint32_t access_cost = 16;
    std::uint32_t cost = 0, loads = 0;
    // Compare the bytes that neighbouring threads would waste, if they ran along or across rows.
    double waste_along = 0, waste_across = 0;
    stores_whole_rows_ = false;
    for (const Step& step : plan.steps) {
        if (!step.varies) continue;
        cost += step.routine != nullptr ? cost_of(*step.routine) : access_cost;
        stores_whole_rows_ = stores_whole_rows_ || step.op == Op::store;
        if (step.op != Op::load) continue;
        ++loads;
        const Reference& reference = plan.references[step.slot];
        const auto waste = [&](std::size_t axis) {
            constexpr std::int64_t sector = 32;
            return static_cast<double>(
                std::min(std::abs(reference.access.strides[source_axes_[axis]]), sector));
        };
        if (outer_rank > (chunk != 0 ? 1 : 0)) {
            waste_along += waste(rank - 1);
            waste_across += waste(outer_rank - 1);
        }
    }

    const std::uint64_t threads = tuning.workgroup_size;
    const std::uint32_t most_unrolled = !tuning.cooperates || cost > 800 ? 1 : cost > 400 ? 2 : 4;
    if (!reduces) {
        unroll = row_length >= 2 * resident_threads ? most_unrolled : 1;
        workgroups = divide_up(row_length, threads * unroll);
        workgroup_cost = static_cast<double>(threads * unroll * cost);
        return;
    }
    unroll = most_unrolled == 4 && loads <= 2 ? 8 : most_unrolled;
    const std::uint64_t length = chunk != 0 ? chunk : row_length;
    const std::uint64_t wanted = std::bit_ceil(divide_up(resident_threads, rows));
    std::uint64_t lanes = 1;
    const bool across = waste_across < waste_along;
    if (tuning.cooperates && across) {
        // Keep at least 32 neighbouring rows in a workgroup, unless there are fewer.
        const std::uint64_t side_by_side =
            std::bit_ceil(std::min<std::uint64_t>(lengths[outer_rank - 1], 32));
        lanes = std::min({wanted, threads / side_by_side, std::bit_ceil(length)});
    } else if (tuning.cooperates) {
        const std::uint64_t for_unrolling = std::bit_ceil(divide_up(length, std::max(unroll, 4U)));
        lanes = std::min({std::max(wanted, for_unrolling), threads, std::bit_ceil(length)});
    }
    lane_bits = log2_of(lanes);
    lane_shift = across ? log2_of(threads / lanes) : 0;
    const std::uint64_t rows_per_workgroup = threads / lanes;
    workgroups = divide_up(rows, rows_per_workgroup);
    workgroup_cost = static_cast<double>(rows_per_workgroup) * static_cast<double>(length) * cost;
}

std::uint64_t Grid::splits(const Tuning& tuning) const {
    if (!reduces) return 1;
    const std::uint64_t loop = divide_up(row_length, std::uint64_t{1} << lane_bits);
    const std::uint64_t threads = rows << lane_bits;
    // A kernel that stores whole rows would be split into several, and so is worth keeping longer.
    const std::uint64_t enough = !tuning.cooperates   ? 256
                                 : stores_whole_rows_ ? resident_threads / 4
                                                      : resident_threads;
    const std::uint64_t short_loop = tuning.cooperates ? 32 : 1024;
    const std::uint64_t needed = divide_up(loop, longest_loop);
    if (threads >= enough || loop < 2 * short_loop) return needed;
    return std::max(needed, std::min(divide_up(4 * enough, threads), 2 * loop / short_loop));
}

void Grid::write_key(const Plan& plan, std::string& key) const {
    key.assign(reinterpret_cast<const char*>(plan.steps.data()), plan.steps.size() * sizeof(Step));
    const auto add = [&](std::size_t number) { key += static_cast<char>(number); };
    for (std::size_t i = 0; i < placements.size(); ++i) {
        add(placements[i].indexer);
        add(placements[i].indexer >> 8U);
        add(plan.references[i].size);
    }
    for (const Indexer& indexer : indexers) {
        add(indexer.start != 0 ? 1 : 0);
        for (std::size_t axis = 0; axis < rank; ++axis)
            add(std::min<std::uint64_t>(indexer.strides[axis], 2));
    }
    for (const std::size_t number : {rank, outer_rank, std::size_t{unroll}, indexers.size(),
                                     plan.steps.size(), plan.steps.size() >> 8U}) {
        add(number);
    }
    add((reduces ? 1 : 0) + (wide ? 2 : 0) + (chunk != 0 ? 4 : 0));
}

}  // namespace pumice::array
