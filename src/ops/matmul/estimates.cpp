#include "ops/matmul/estimates.hpp"

#include <algorithm>
#include <utility>

#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

using Family = Method::Family;

/// A Machine has the constants of the model. Times are in nanoseconds, and rates are per
/// nanosecond.
struct Machine {
    std::uint64_t cores;
    /// One core's multiply-adds, with cooperative matrices and without.
    double matrix_rate, plain_rate;
    /// The operand bytes that one core stages, and the bytes that the whole device copies.
    double staging_rate, copy_rate;
    /// What a workgroup takes to store each sum, and to start.
    double store_time, group_time;
    /// The time of a further dispatch, with its barrier.
    double dispatch_time;
    /// The least time of a step, if the operands fit in `cache_bytes` and if they do not.
    double cache_latency, memory_latency;
};

/// These were fitted to an H200. They stand for every GPU, since Vulkan tells none of them.
constexpr Machine gpu{128, 2380, 196, 55, 4000, 0.11, 150, 3000, 330, 700};
constexpr Machine cpu{4, 2, 1, 1, 4, 4, 5000, 50'000, 0, 0};
constexpr std::uint64_t cache_bytes = 40 << 20;

double as_double(std::uint64_t number) { return static_cast<double>(number); }

/// Returns the time in which one core gets a workgroup through a depth of 1.
double depth_time(const Product& product, const Method& method, const Machine& machine) {
    const Method::Extent& tile = method.tile;
    const double bytes = size_of(product.input());
    const double rate = method.uses_cooperative_matrices()
                            ? machine.matrix_rate * 2 / bytes
                            : machine.plain_rate * 4 / std::max(bytes, 4.0);
    const double arithmetic = tile.m * tile.n / rate;
    // These two families stage less, or nothing. Only the first cannot hide the latency of DRAM.
    const double staging = (tile.m + tile.n) * bytes / machine.staging_rate;
    if (method.family == Family::streamed)
        return arithmetic + (staging * (product.operand_bytes() > cache_bytes ? 0.7 : 0.4));
    if (method.family == Family::packed) return arithmetic + (staging / 3);

    // An unaligned row is loaded by words, and narrow elements must then be shifted.
    const double unaligned = bytes < 4 ? 2.0 : 1.3;
    const double elements = (tile.m * (product.a_is_aligned() ? 1 : unaligned)) +
                            (tile.n * (product.b_is_aligned() ? 1 : unaligned));
    const double time = arithmetic + (elements * bytes / machine.staging_rate);
    if (method.family != Family::workgroup) return time;
    const bool inside = product.a_is_aligned() && product.b_is_aligned() &&
                        product.rows >= tile.m && product.columns >= tile.n;
    return time * (inside ? 1.1 : 3);
}

double estimate(const Product& product, const Method& method, std::uint64_t splits,
                const Machine& machine) {
    const Method::Extent& tile = method.tile;
    const std::uint64_t steps = divide_up(divide_up(product.depth, splits), tile.k);
    const std::uint64_t groups = divide_up(tile_count(product, method) * splits, machine.cores);
    const double storing =
        tile.m * tile.n * method.slices * machine.store_time * (product.columns % 4 == 0 ? 1 : 2.5);
    const double working =
        as_double(groups * steps * tile.k) * depth_time(product, method, machine);
    // A core runs about four workgroups at once, each of which waits for the loads of every step.
    const double waiting =
        as_double(divide_up(groups, 4) * steps) *
        (product.operand_bytes() > cache_bytes ? machine.memory_latency : machine.cache_latency);
    double time = std::max(working, waiting) + (as_double(groups) * (machine.group_time + storing));

    const auto add_pass = [&](std::uint64_t bytes) {
        time += machine.dispatch_time + (as_double(bytes) / machine.copy_rate);
    };
    if (splits > 1) add_pass(splits * product.batch.count * product.rows * product.columns * 4);
    if (method.family == Family::packed) {
        add_pass(product.operand_bytes() + panel_bytes(product, method));
    }
    return time;
}

/// Returns the least estimate of a method with tiles, and the number of splits that gives it.
std::pair<double, std::uint64_t> best_estimate(const Product& product, const Method& method,
                                               const DeviceInfo& device) {
    const Machine& machine = device.kind == DeviceKind::cpu ? cpu : gpu;
    std::pair<double, std::uint64_t> best{estimate(product, method, 1, machine), 1};
    for (const std::uint64_t groups_per_core : {1, 2, 3, 4}) {
        const std::uint64_t splits =
            std::min(machine.cores * groups_per_core / tile_count(product, method),
                     product.depth / method.tile.k);
        if (splits > 1) best = std::min(best, {estimate(product, method, splits, machine), splits});
    }
    return best;
}

/// Returns whether the operands are reused too little for any tile to pay.
bool suits_direct(const Product& product, bool has_cooperative_matrices) {
    const auto [narrow, wide] = std::minmax(product.rows, product.columns);
    const bool deep = product.depth > 256;
    return narrow <= (has_cooperative_matrices ? 4 : 8) ||
           (wide <= 16 && !(deep && has_cooperative_matrices));
}

/// Returns whether there is room for a packed method's copies of the operands.
bool has_room(const Product& product, const Method& method, const DeviceInfo& device) {
    return method.family != Family::packed ||
           panel_bytes(product, method) <=
               std::min(device.limits.max_storage_binding, device.memory / 16);
}

/// Returns whether a method needs as many registers for each invocation as NVIDIA's GPUs have.
bool needs_many_registers(const Product& product, const Method& method) {
    const std::uint32_t sums = 128 / size_of(sum_type(product.input()));
    return method.family == Family::workgroup ||
           method.tile.m * method.tile.n * method.slices > sums * method.threads;
}

}  // namespace

std::vector<Method> contenders(const Product& product, std::vector<Method> methods,
                               const DeviceInfo& device) {
    const bool cooperative = methods.front().uses_cooperative_matrices();
    const bool has_direct =
        std::erase_if(methods, [](const Method& it) { return it.family == Family::direct; }) > 0;
    std::erase_if(methods, [&](const Method& it) { return !has_room(product, it, device); });
    if (has_direct && (methods.empty() || suits_direct(product, cooperative)))
        return {fit_direct(product, device)};
    if (methods.empty()) {
        throw LimitError(text::cat("matmul: the packed methods copy the operands, and ",
                                   device.name, " has no room for these. Leave 'method' out."));
    }

    std::vector<std::pair<double, Method>> ranked;
    ranked.reserve(methods.size());
    for (const Method& method : methods)
        ranked.emplace_back(best_estimate(product, method, device).first, method);
    std::ranges::stable_sort(ranked, {}, &std::pair<double, Method>::first);
    // Other GPUs may spill the registers of a large tile, so there only a trial chooses one. They
    // differ from the model in other ways too, and so more methods get a trial.
    const bool is_modelled = is_nvidia(device);
    if (!is_modelled && device.kind != DeviceKind::cpu) {
        const auto modest = std::ranges::find_if(
            ranked, [&](const auto& it) { return !needs_many_registers(product, it.second); });
        if (modest != ranked.end()) std::rotate(ranked.begin(), modest, modest + 1);
    }
    const double slowest = ranked.front().first * (is_modelled ? 1.25 : 3);
    methods.clear();
    for (const auto& [time, method] : ranked) {
        if (time <= slowest && methods.size() < (is_modelled ? 3 : 6)) methods.push_back(method);
    }
    return methods;
}

std::uint64_t best_splits(const Product& product, const Method& method, const DeviceInfo& device) {
    if (method.family != Family::direct) return best_estimate(product, method, device).second;
    // The dispatch that adds the splits takes as long as a dozen rounds of loads, or as a few of
    // unaligned ones.
    const bool aligned = product.a_is_aligned() && product.b_is_aligned();
    const std::uint64_t threads = tile_count(product, method) * method.slices;
    const std::uint64_t rounds = product.depth / method.tile.k / method.stages;
    if (2 * threads >= busy_threads(device) || rounds <= (aligned ? 12 : 4)) return 1;
    return std::min(2 * busy_threads(device) / threads, aligned ? rounds / 2 : rounds);
}

}  // namespace pumice::ops
