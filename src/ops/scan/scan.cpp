// Prefix sums. shaders/scan.comp describes the stages.

#include <algorithm>
#include <array>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/pieces.hpp"
#include "pumice/ops.hpp"
#include "support/checked.hpp"
#include "support/choices.hpp"

namespace pumice::ops {
namespace {

/// How a tile learns the sum of all earlier tiles. `look_back` is a single pass with decoupled
/// look-back, and `no_wait` is the same without polling. `passes` scans the tiles' totals in
/// separate dispatches.
enum class Method : std::uint8_t { look_back, no_wait, passes };

Method method_for(const std::string& name, const DeviceInfo& device) {
    if (name.empty()) return device.kind == DeviceKind::cpu ? Method::passes : Method::look_back;
    constexpr std::array names{"look_back", "no_wait", "passes"};
    return static_cast<Method>(index_of_choice("scan: 'method'", name, names));
}

/// Returns the number of subgroups in a workgroup. The look-back runs in one subgroup alone, which
/// an emulated one can do only if it is the whole workgroup.
std::uint32_t subgroup_count(const DeviceInfo& device) {
    const Subgroups subgroups = subgroups_for(device);
    return subgroups.emulated ? 1 : std::min(8U, max_threads(device) / subgroups.lanes);
}

/// The buffers and tile size of one scan.
class Scan {
public:
    Scan(const Buffer& source, bool exclusive)
        : device_(source.device()),
          source_(source),
          count_(product(source.shape())),
          target_(Buffer::empty({count_}, source.dtype(), device_)),
          exclusive_(exclusive),
          subgroups_(subgroup_count(device_.info())),
          tile_(std::uint64_t{subgroups_} * subgroups_for(device_.info()).lanes * quads * 4) {}

    Buffer run(Method method) const {
        const std::uint64_t tiles = divide_up(count_, tile_);
        if (tiles == 0) return target_;
        if (tiles == 1) {
            stage(variant("ALONE"), {});
        } else if (method == Method::passes) {
            const Buffer totals = Buffer::empty({tiles}, source_.dtype(), device_);
            stage(variant("TOTALS"), totals);
            stage(variant("OFFSETS"), Scan(totals, true).run(method));
        } else {
            const Buffer states = scratch_words(2 * (tiles + 1), device_);
            states.clear();
            stage(variant("LOOK_BACK")
                      .define({{"MAX_POLLS", method == Method::no_wait ? 0 : max_polls}}),
                  states);
        }
        return target_;
    }

private:
    /// How many vectors of four elements each invocation scans.
    static constexpr std::uint32_t quads = 12;
    /// How often a workgroup polls its predecessors before it sums their tiles itself.
    static constexpr std::uint32_t max_polls = 64;

    Variant variant(std::string_view stage) const {
        Variant variant("scan/scan.comp",
                        {{"STAGE", stage},
                         {"ELEMENT", source_.dtype()->scalar == Scalar::f32 ? "FLOAT32" : "UINT32"},
                         {"EXCLUSIVE", exclusive_},
                         {"QUADS", quads}});
        variant.with_subgroups(subgroups_, device_.info());
        return variant;
    }

    /// Runs one stage over all tiles, in several dispatches if the source exceeds a binding or a
    /// piece.
    void stage(const Variant& variant, const std::optional<Buffer>& tiles) const {
        const Kernel kernel = kernel_for(variant, device_);
        if (tiles) kernel.set("tiles", tiles->as_bytes());
        const std::uint64_t piece = std::min(max_words_per_binding(tile_, device_.info()),
                                             items_per_piece(8, tile_, device_.info()));
        run_in_pieces(count_, piece, device_, [&](std::uint64_t first, std::uint64_t count) {
            kernel.set({{"source", word_range(source_, first, count)},
                        {"target", word_range(target_, first, count)},
                        {"count", count},
                        {"first_tile", first / tile_}});
            kernel.dispatch(divide_up(count, tile_));
        });
    }

    Device device_;
    Buffer source_;
    std::uint64_t count_;
    Buffer target_;
    bool exclusive_;
    std::uint32_t subgroups_;
    std::uint64_t tile_;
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
