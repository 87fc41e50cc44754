// Sum, minimum and maximum. Each dispatch reduces every tile to one value, until one is left.

#include <algorithm>
#include <array>
#include <bit>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/pieces.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "support/checked.hpp"
#include "support/choices.hpp"

namespace pumice::ops {
namespace {

Scalar result_type(Scalar element, Reduction op) {
    if (op != Reduction::sum || element == Scalar::f32) return element;
    return element == Scalar::i32 ? Scalar::i64 : Scalar::u64;
}

/// Reduces each tile of `source` to one value. With `partials`, `source` holds the results of an
/// earlier call, and not elements.
Buffer reduce_tiles(const Buffer& source, Scalar element, Reduction op, bool partials) {
    constexpr std::array operations{"SUM", "MIN", "MAX"};
    const Device device = source.device();
    // On the CPU a barrier is expensive and a long loop is cheap.
    const bool cpu = device.info().kind == DeviceKind::cpu;
    const std::uint64_t threads =
        std::min(cpu ? 16U : 256U, std::bit_floor(max_threads(device.info())));
    const std::uint64_t quads = cpu ? 512 : 64;
    const std::uint64_t tile = threads * quads * 4;
    const Kernel kernel = kernel_for({"reduce/reduce.comp",
                                      {{"ELEMENT", type_macro(element)},
                                       {"OPERATION", operations.at(static_cast<std::size_t>(op))},
                                       {"PARTIALS", partials},
                                       {"THREADS", threads},
                                       {"QUADS", quads},
                                       {"BATCH", 8}}},
                                     device);

    const std::uint64_t words = product(source.shape()) * source.dtype()->size / 4;
    Buffer results =
        Buffer::empty({divide_up(words, tile)}, scalar_type(result_type(element, op)), device);
    const std::uint64_t piece = std::min(max_words_per_binding(tile, device.info()),
                                         items_per_piece(4, tile, device.info()));
    run_in_pieces(words, piece, device, [&](std::uint64_t first, std::uint64_t count) {
        kernel.set({{"words", word_range(source, first, count)},
                    {"results", results.as_bytes()},
                    {"count", count},
                    {"first_tile", first / tile}});
        kernel.dispatch(divide_up(count, tile));
    });
    return results;
}

}  // namespace

Reduction reduction_named(std::string_view name) {
    constexpr std::array names{"sum", "min", "max"};
    return static_cast<Reduction>(index_of_choice("reduce: 'op'", name, names));
}

Array reduce(const Array& x, const ReduceOptions& options) {
    return reduce(Value(x), options).read();
}

Buffer reduce(const Value& x, const ReduceOptions& options) {
    const Device device = device_for({&x, 1}, options.device);
    const Operand operand("reduce", "x", x, device);
    const Scalar element = operand.require_type({Scalar::i32, Scalar::u32, Scalar::f32});
    if (operand.count() == 0) {
        if (options.op != Reduction::sum) {
            throw BindingError(text::cat("reduce: ", operand.describe(),
                                         " is empty, so it has no minimum or maximum."));
        }
        return Buffer::zeros({}, scalar_type(result_type(element, options.op)), device);
    }

    Buffer results = reduce_tiles(operand.buffer(), element, options.op, false);
    while (results.shape()[0] > 1) results = reduce_tiles(results, element, options.op, true);
    return results.view({}, results.dtype());
}

}  // namespace pumice::ops
