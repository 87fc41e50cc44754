#include "array/grid.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <tuple>

#include "array/index_width.hpp"
#include "support/checked.hpp"
#include "support/environment.hpp"

namespace pumice::array {
namespace {

using Op = Step::Op;

/// About this many threads are resident on a large GPU. Fewer leave its memory partly idle.
constexpr std::uint64_t resident_threads = std::uint64_t{1} << 18;
/// No thread loops more often. lavapipe before Mesa 25 ends a shader's loops at 65,535 iterations.
constexpr std::uint64_t longest_loop = 8192;
/// Less work than this gains too little from vectors to be worth a kernel of its own.
constexpr std::uint64_t least_for_vectors = std::uint64_t{1} << 16;
/// Element-wise work on whole words gains a few percent, and only once it is bound by memory.
constexpr std::uint64_t least_for_vectors_of_words = std::uint64_t{1} << 22;
constexpr std::uint32_t vector_bytes = 16;
/// A GPU moves memory in pieces of at least this size.
constexpr std::int64_t sector_bytes = 32;
/// A kernel that costs more than this for each element is not bound by memory.
constexpr std::uint32_t most_cost_for_vectors = 200;
/// This many neighbouring threads fill a cache line with their vectors.
constexpr std::uint64_t vectors_per_line = 8;

std::uint32_t log2_of(std::uint64_t power) { return std::countr_zero(power); }

/// Returns whether an axis of this length leaves at most half of its tiles' threads idle.
bool fills_tiles(std::uint64_t length) { return length >= Grid::tile_side; }

}  // namespace

Tuning::Tuning(const DeviceInfo& device)
    : cooperates(device.kind != DeviceKind::cpu || environment_flag("PUMICE_GPU_KERNELS")),
      workgroup_size(
          std::bit_floor(std::min({cooperates ? 256U : 64U, device.limits.max_workgroup_threads,
                                   device.limits.max_workgroup_size[0]}))),
      moves_vectors(cooperates && device.has("bufferDeviceAddress")),
      most_cost_at_once(device.kind == DeviceKind::discrete ? 0x1p35
                        : device.kind == DeviceKind::cpu    ? 0x1p32
                                                            : 0x1p33),
      narrow_limit(wide_from()) {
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
    parts = 1;
    reduces = plan.inner != 0;
    rows = reduces ? plan.extent(false) : 1;
    row_length = plan.extent(reduces);
    order_axes(plan);
    tiled = choose_tiles(plan, tuning);
    place_references(plan, tuning.narrow_limit);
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

/// Returns whether tiles would pay. If so, it moves their other axis next to the last one.
bool Grid::choose_tiles(const Plan& plan, const Tuning& tuning) {
    if (reduces || rank < 2 || !tuning.cooperates || tuning.workgroup_size != 256 ||
        row_length < least_for_vectors || !plan.indexed.empty() ||
        !fills_tiles(lengths[rank - 1])) {
        return false;
    }
    for (const Reference& reference : plan.references) {
        const auto stride = [&](std::size_t axis) {
            return std::abs(reference.access.strides[source_axes_[axis]]);
        };
        if (reference.memory == nullptr || stride(rank - 1) < sector_bytes) continue;
        for (std::size_t axis = 0; axis + 1 < rank; ++axis) {
            if (stride(axis) != reference.size || !fills_tiles(lengths[axis])) continue;
            std::swap(lengths[axis], lengths[rank - 2]);
            std::swap(source_axes_[axis], source_axes_[rank - 2]);
            return true;
        }
    }
    return false;
}

void Grid::place_references(const Plan& plan, std::uint64_t narrow_limit) {
    indexers.clear();
    placements.clear();
    wide = std::max(rows, row_length) >= narrow_limit;
    for (const Reference& reference : plan.references) {
        const std::uint32_t shift = log2_of(reference.size);
        Indexer indexer;
        std::uint64_t span = 1;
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
        wide = wide || span >= narrow_limit;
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

/// Returns whether neighbouring threads waste fewer bytes if they take neighbouring rows, than if
/// they take neighbouring elements of one row.
bool Grid::runs_across_rows(const Plan& plan) const {
    if (outer_rank <= (chunk != 0 ? 1 : 0)) return false;
    std::int64_t waste_along = 0, waste_across = 0;
    for (const Step& step : plan.steps) {
        if (!step.varies || step.op != Op::load) continue;
        const auto waste = [&](std::size_t axis) {
            const Access& access = plan.references[step.slot].access;
            return std::min(std::abs(access.strides[source_axes_[axis]]), sector_bytes);
        };
        waste_along += waste(rank - 1);
        waste_across += waste(outer_rank - 1);
    }
    return waste_across < waste_along;
}

bool Grid::moves_as_vectors(const Step& step) const {
    return step.varies && (step.op == Op::load || step.op == Op::store) &&
           indexers[placements[step.slot].indexer].strides[vector_axis] != 0;
}

/// Returns how many elements along `vector_axis` a vector should have, or 1 to use no vectors.
std::uint32_t Grid::vector_length(const Plan& plan, bool across) const {
    if (!plan.indexed.empty() || (across && !reads_rows_once)) return 1;
    std::uint32_t smallest = vector_bytes, largest = 0;
    for (const Step& step : plan.steps) {
        if (!moves_as_vectors(step)) continue;
        smallest = std::min(smallest, plan.references[step.slot].size);
        largest = std::max(largest, plan.references[step.slot].size);
    }
    const bool only_words = !reduces && !wide && smallest >= 4;
    if (largest == 0 || (only_words && row_length < least_for_vectors_of_words)) return 1;
    // Comparing positions takes longer than loading words singly.
    if (smallest >= 4 && std::ranges::count(plan.steps, Op::position, &Step::op) != 0) return 1;
    // Each row of a thread takes registers for its result, so small elements get half a vector.
    const std::uint32_t length = vector_bytes / (across && largest < 4 ? 2 : 1) / largest;
    // Only a row of one axis can have elements left over, which are then moved singly.
    const bool may_have_rest = !across && rank - outer_rank == 1;
    if (length * smallest < 4 ||
        lengths[vector_axis] < (may_have_rest ? 8 : 1) * std::uint64_t{length} ||
        (!may_have_rest && lengths[vector_axis] % length != 0) ||
        (!across && chunk % length != 0)) {
        return 1;
    }
    for (const Step& step : plan.steps) {
        if (!moves_as_vectors(step)) continue;
        const auto [indexer, base] = placements[step.slot];
        if (base % (std::int64_t{length} * plan.references[step.slot].size) != 0) return 1;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            const std::int64_t stride = indexers[indexer].strides[axis];
            if (axis == vector_axis ? stride != 1 : stride % length != 0) return 1;
        }
    }
    return length;
}

void Grid::choose_lanes(const Plan& plan, const Tuning& tuning) {
    constexpr std::uint32_t access_cost = 16;
    std::uint32_t cost = 0, loads = 0, reductions = 0;
    stores_whole_rows_ = false;
    for (const Step& step : plan.steps) {
        if (step.op == Op::reduce) ++reductions;
        if (!step.varies) continue;
        cost += step.routine != nullptr ? cost_of(*step.routine) : access_cost;
        stores_whole_rows_ = stores_whole_rows_ || step.op == Op::store;
        if (step.op == Op::load) ++loads;
    }
    reads_rows_once = reductions == 1 && !stores_whole_rows_;

    const std::uint64_t threads = tuning.workgroup_size;
    const std::uint32_t most_unrolled = !tuning.cooperates || cost > 800 ? 1 : cost > 400 ? 2 : 4;
    const bool across = runs_across_rows(plan);
    std::uint32_t vector = 1;
    if (tuning.moves_vectors && !tiled && cost <= most_cost_for_vectors && rank > 0 &&
        row_length >= least_for_vectors / rows) {
        vector_axis = (across ? outer_rank : rank) - 1;
        vector = vector_length(plan, across);
    }
    elements_per_load = across ? 1 : vector;
    rows_per_thread = across ? vector : 1;
    if (tiled) {
        unroll = tile_side * tile_side / tuning.workgroup_size;
        workgroups = 1;
        for (std::size_t axis = 0; axis < rank; ++axis) workgroups *= steps_along(axis);
        workgroup_cost = static_cast<double>(threads * unroll * cost);
        return;
    }
    if (!reduces) {
        const std::uint32_t most = vector == 1 ? most_unrolled : vector > 4 ? 2 : 1;
        unroll = row_length / vector >= 2 * resident_threads ? most : 1;
        workgroups = divide_up(row_length, threads * unroll * vector);
        workgroup_cost = static_cast<double>(threads * unroll * vector * cost);
        return;
    }
    unroll = most_unrolled == 4 && loads <= 2 ? 8 : most_unrolled;
    // A row that is read again should be short work for its lanes, so that it stays in the cache.
    std::uint64_t loads_per_lane = std::max(unroll, 4U);
    if (vector > 1) {
        // Half vectors of 16-bit elements leave registers for twice as many loads.
        const bool halves =
            across && std::ranges::all_of(plan.steps, [&](const Step& step) {
                return !moves_as_vectors(step) || plan.references[step.slot].size == 2;
            });
        unroll = !reads_rows_once ? 1 : halves ? unroll : unroll / 2;
        loads_per_lane = reads_rows_once ? 16 : 2;
    }
    const std::uint64_t length = chunk != 0 ? chunk : row_length;
    const std::uint64_t row_loads = divide_up(length, elements_per_load);
    // Half as many threads keep memory busy if they load vectors.
    const std::uint64_t wanted =
        std::bit_ceil(divide_up(resident_threads / (vector > 1 ? 2 : 1), rows / rows_per_thread));
    std::uint64_t lanes = 1;
    if (tuning.cooperates && across) {
        // Keep enough neighbouring rows in a workgroup to use whole cache lines.
        const std::uint64_t side_by_side = std::bit_ceil(std::min<std::uint64_t>(
            lengths[outer_rank - 1] / vector, vector > 1 ? 2 * vectors_per_line : 32));
        lanes = std::min({wanted, threads / side_by_side, std::bit_ceil(length)});
    } else if (tuning.cooperates) {
        const std::uint64_t for_unrolling = std::bit_ceil(divide_up(row_loads, loads_per_lane));
        // A subgroup's loads should cover whole cache lines, however short the rows are.
        const std::uint64_t least = vector > 1 ? vectors_per_line / 2 : 1;
        lanes =
            std::min({std::max({wanted, for_unrolling, least}), threads, std::bit_ceil(row_loads)});
    }
    if (vector > 1)
        unroll = std::min<std::uint64_t>(unroll, std::bit_ceil(divide_up(row_loads, lanes)));
    lane_bits = log2_of(lanes);
    lane_shift = across ? log2_of(threads / lanes) : 0;
    const std::uint64_t rows_per_workgroup = threads / lanes * rows_per_thread;
    workgroups = row_groups = divide_up(rows, rows_per_workgroup);
    workgroup_cost = static_cast<double>(std::min(rows, rows_per_workgroup)) *
                     static_cast<double>(length) * cost;
}

std::uint64_t Grid::splits(const Tuning& tuning) const {
    if (!reduces) return 1;
    const std::uint64_t loop = divide_up(row_length, std::uint64_t{1} << lane_bits);
    const std::uint64_t threads = (rows / rows_per_thread) << lane_bits;
    const std::uint64_t needed = divide_up(loop, longest_loop);
    if (tuning.cooperates && reads_rows_once) {
        // Parts first fill the device. Further ones keep its last wave of workgroups short.
        const std::uint64_t batches = divide_up(loop, std::uint64_t{unroll} * elements_per_load);
        if (batches < 5 || threads >= 4 * resident_threads) return needed;
        return std::max({needed, batches / 16, std::min(batches, resident_threads / 2 / threads)});
    }
    // A kernel that stores whole rows would be split into several, and so is worth keeping longer.
    const std::uint64_t enough = !tuning.cooperates   ? 256
                                 : stores_whole_rows_ ? resident_threads / 4
                                                      : resident_threads;
    const std::uint64_t short_loop = tuning.cooperates ? 32 : 1024;
    if (threads >= enough || loop < 2 * short_loop) return needed;
    return std::max(needed, std::min(divide_up(4 * enough, threads), 2 * loop / short_loop));
}

std::uint64_t Grid::piece_length(std::uint64_t count) const {
    const std::uint64_t reach = (std::uint64_t{unroll} * elements_per_load) << lane_bits;
    return std::min(round_up(divide_up(row_length, count), reach),
                    (row_length - 1) / elements_per_load * elements_per_load);
}

bool Grid::cut_into_parts(std::uint64_t count, const Tuning& tuning) {
    // The last workgroup must be quick. Work that runs in several dispatches could be interrupted
    // between them, and so leave counts of arrivals behind.
    constexpr std::uint64_t most_parts_per_lane = 16;
    if (!tuning.cooperates || !reads_rows_once || row_groups > most_row_groups ||
        count > most_parts_per_lane << lane_bits ||
        workgroup_cost * static_cast<double>(row_groups) > tuning.most_cost_at_once) {
        return false;
    }
    part_length = piece_length(count);
    parts = divide_up(row_length, part_length);
    workgroups = row_groups * parts;
    workgroup_cost /= static_cast<double>(parts);
    return true;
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
    for (const std::size_t number : {rank, outer_rank, std::size_t{unroll},
                                     std::size_t{elements_per_load}, std::size_t{rows_per_thread},
                                     indexers.size(), plan.steps.size(), plan.steps.size() >> 8U}) {
        add(number);
    }
    add((reduces ? 1 : 0) + (wide ? 2 : 0) + (chunk != 0 ? 4 : 0) + (parts > 1 ? 8 : 0) +
        (tiled ? 16 : 0));
}

}  // namespace pumice::array
