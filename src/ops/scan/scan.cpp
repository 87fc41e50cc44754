// Prefix sums. shaders/scan.comp describes the stages.

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/pieces.hpp"
#include "ops/recipes.hpp"
#include "pumice/ops.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "support/checked.hpp"
#include "support/choices.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::ops {
namespace {

/// How a tile learns the sum of all earlier tiles. `look_back` is a single pass with decoupled
/// look-back, and `no_wait` is the same without polling. `passes` finds the tiles' totals first.
enum class Method : std::uint8_t { look_back, no_wait, passes };

enum class Stage : std::uint8_t { alone, totals, sums, offsets, look_back, exchange };

/// Up to this many elements, a GPU reads each tile's predecessors sooner than it hears from them.
constexpr std::uint64_t most_read_again = 1U << 14U;
constexpr std::uint64_t longest_short_scan = 1U << 23U;
/// With up to this many tiles, each workgroup adds up the totals of all before it.
constexpr std::uint32_t most_summed_tiles = 1024;

/// An Exchange is the memory through which the workgroups of a device's short scans pass their
/// totals. Each scan leaves it ready for the next, and a barrier keeps scans apart.
class Exchange {
public:
    explicit Exchange(const Device& device)
        : words_(vulkan::Memory::make(device.context(), vulkan::MemoryKind::device,
                                      8 + (std::uint64_t{16} * most_summed_tiles),
                                      vulkan::HoldsPointers::no)) {}

    vulkan::Memory& words() {
        // With MinGW, std::call_once would hang at the next call after an exception.
        if (const std::scoped_lock lock(mutex_); !is_cleared_) {
            const vulkan::Recording::Pause outside_graph;
            vulkan::fill({words_.get(), 0, words_->size()}, 0);
            is_cleared_ = true;
        }
        return *words_;
    }

private:
    vulkan::MemoryPtr words_;
    std::mutex mutex_;
    bool is_cleared_ = false;
};

Method method_for(const std::string& name, const DeviceInfo& device) {
    if (name.empty()) return device.kind == DeviceKind::cpu ? Method::passes : Method::look_back;
    constexpr std::array names{"look_back", "no_wait", "passes"};
    return static_cast<Method>(index_of_choice("scan: 'method'", name, names));
}

/// A ScanRecipe stands for one stage of scan.comp.
struct ScanRecipe {
    Stage stage;
    bool floats, exclusive;
    std::uint32_t subgroups;
    /// How many vectors of four elements each invocation scans.
    std::uint32_t quads;
    /// How often a workgroup polls its predecessors before it sums their tiles itself.
    std::uint32_t max_polls;

    auto operator<=>(const ScanRecipe&) const = default;

    Variant variant(const DeviceInfo& device) const {
        constexpr std::array names{"ALONE", "TOTALS", "SUMS", "OFFSETS", "LOOK_BACK", "EXCHANGE"};
        return Variant("scan/scan.comp", {{"STAGE", names.at(static_cast<std::size_t>(stage))},
                                          {"ELEMENT", floats ? "FLOAT32" : "UINT32"},
                                          {"EXCLUSIVE", exclusive},
                                          {"QUADS", quads},
                                          {"MOST_TILES", most_summed_tiles},
                                          {"MAX_POLLS", max_polls}})
            .with_subgroups(subgroups, device);
    }
};

/// The buffers and tile size of one scan.
class Scan {
public:
    Scan(const Buffer& source, bool exclusive)
        : device_(source.device()),
          source_(source),
          type_(source.dtype()->scalar),
          count_(source.count()),
          target_(new_array(type_, {count_}, device_)),
          exclusive_(exclusive) {
        const DeviceInfo& info = device_.info();
        const auto [lanes, emulated] = subgroups_for(info);
        // In a short scan a GPU runs all tiles at once, so each invocation should have little to
        // do. More subgroups then keep the tiles, which all poll each other, from being too many.
        const bool is_short = info.kind != DeviceKind::cpu && count_ <= longest_short_scan;
        quads_ = is_short ? 4 : 12;
        const std::uint32_t wanted = is_short && count_ > longest_short_scan / 16 ? 16 : 8;
        // The look-back runs in one subgroup alone, which an emulated one can do only if it is the
        // whole workgroup.
        subgroups_ = emulated ? 1 : std::min(wanted, max_threads(info) / lanes);
        tile_ = std::uint64_t{subgroups_} * lanes * quads_ * 4;
        piece_ = std::min(max_words_per_binding(tile_, device_.info()),
                          items_per_piece(8, tile_, device_.info()));
    }

    Buffer run(Method method) const {
        const std::uint64_t tiles = divide_up(count_, tile_);
        if (tiles == 0) return target_;
        const std::uint32_t polls = method == Method::no_wait ? 0 : 64;
        const bool on_cpu = device_.info().kind == DeviceKind::cpu;
        if (tiles == 1 || (count_ <= most_read_again && !on_cpu)) {
            stage(Stage::alone, nullptr);
        } else if (method == Method::passes) {
            const Buffer totals = new_array(type_, {tiles}, device_);
            stage(Stage::totals, memory_of(totals));
            if (tiles <= most_summed_tiles) {
                stage(Stage::sums, memory_of(totals));
            } else {
                stage(Stage::offsets, memory_of(Scan(totals, true).run(method)));
            }
        } else if (tiles <= most_summed_tiles && count_ <= piece_) {
            stage(Stage::exchange, &device_.attachment<Exchange>().words(), polls);
        } else {
            const Buffer states = new_array(Scalar::u32, {2 * (tiles + 1)}, device_);
            states.clear();
            stage(Stage::look_back, memory_of(states), polls);
        }
        return target_;
    }

private:
    static vulkan::Memory* memory_of(const Buffer& array) {
        return runtime::state_of(array).memory.get();
    }

    /// Runs one stage over all tiles, in pieces that each fit a binding. `tiles` may be null.
    void stage(Stage stage, vulkan::Memory* tiles, std::uint32_t max_polls = 0) const {
        const Kernel kernel = kernel_of(
            ScanRecipe{stage, type_ == Scalar::f32, exclusive_, subgroups_, quads_, max_polls},
            device_);
        run_in_pieces(count_, piece_, device_, [&](std::uint64_t first, std::uint64_t count) {
            runtime::ArrayArguments arguments(device_.info());
            const auto add_words_and_quads = [&](const Buffer& whole, bool writes) {
                const Buffer part = count == count_ ? whole : packed_part(whole, {count}, first);
                arguments.add_array(part, writes);
                arguments.add_array(part, writes);
            };
            add_words_and_quads(source_, false);
            if (stage != Stage::totals) add_words_and_quads(target_, true);
            if (tiles != nullptr)
                arguments.add_array(*tiles, 0, stage != Stage::sums && stage != Stage::offsets);
            arguments.add(static_cast<std::uint32_t>(count));
            arguments.add(static_cast<std::uint32_t>(first / tile_));
            arguments.dispatch(kernel, {divide_up(count, tile_), 1, 1});
        });
    }

    Device device_;
    Buffer source_;
    Scalar type_;
    std::uint64_t count_;
    Buffer target_;
    bool exclusive_;
    std::uint32_t quads_ = 0, subgroups_ = 0;
    std::uint64_t tile_ = 0, piece_ = 0;
};

}  // namespace

Array scan(const Array& x, const ScanOptions& options) { return scan(Value(x), options).read(); }

Buffer scan(const Value& x, const ScanOptions& options) {
    const Device device = device_for({&x, 1}, options.device);
    const Method method = method_for(options.method, device.info());
    const Operand operand("scan", "x", x, device);
    operand.require_type({Scalar::i32, Scalar::u32, Scalar::f32});
    return Scan(operand.buffer(), options.exclusive).run(method);
}

}  // namespace pumice::ops
