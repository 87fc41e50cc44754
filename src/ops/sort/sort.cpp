// A least-significant-digit radix sort. See shaders/sort.glsl.

#include <algorithm>
#include <array>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/pieces.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "support/checked.hpp"

namespace pumice::ops {
namespace {

constexpr std::uint64_t digits = 256;

/// What moves with the keys: nothing, 32-bit values, or the positions that the keys start in.
enum class Payload : std::uint8_t { nothing, values, indices };

/// The workgroup shape of the sort kernels. `run_length` is how many keys one workgroup handles.
struct Tiling {
    std::uint32_t subgroups, keys_per_thread;
    std::uint64_t run_length;
};

Tiling tiling_for(const DeviceInfo& device) {
    // A subgroup's counters take 1 KiB. They get a quarter of the shared memory, and keys the rest.
    const DeviceLimits& limits = device.limits;
    const std::uint32_t lanes = subgroups_for(device).lanes;
    const std::uint32_t subgroups =
        std::min({subgroups_for(device).emulated ? 2U : 12U, limits.max_shared_memory / 4096,
                  max_threads(device) / lanes});
    const std::uint32_t threads = subgroups * lanes;
    // Two more sets of counters allow for the displacements, the totals and the emulation.
    const auto spare_words =
        static_cast<std::uint32_t>((limits.max_shared_memory / 4) - ((subgroups + 2) * digits));
    // On the CPU more keys only take longer to compile.
    const std::uint32_t keys =
        std::min(device.kind == DeviceKind::cpu ? 8U : 22U, spare_words / threads);
    // A run is long enough that its 256 counts are small compared with its keys.
    return {subgroups, keys, round_up(32 * digits, std::uint64_t{threads} * keys)};
}

/// Returns the sorted keys, and the payload as untyped words.
Sorted<Buffer> radix_sort(const Buffer& keys, Payload payload, const Buffer& values) {
    const Device device = keys.device();
    const std::uint64_t count = keys.shape()[0];
    const Tiling tiling = tiling_for(device.info());
    const std::uint64_t runs = divide_up(count, tiling.run_length);
    const std::string_view element = type_macro(keys.dtype()->scalar);

    const Kernel counter =
        kernel_for({"sort/sort_count.comp",
                    {{"ELEMENT", element},
                     {"THREADS", tiling.subgroups * subgroups_for(device.info()).lanes}}},
                   device);
    const auto mover_for = [&](Payload moved) {
        constexpr std::array names{"NOTHING", "VALUES", "INDICES"};
        return kernel_for(
            Variant("sort/sort_move.comp", {{"ELEMENT", element},
                                            {"KEYS", tiling.keys_per_thread},
                                            {"PAYLOAD", names.at(static_cast<std::size_t>(moved))}})
                .with_subgroups(tiling.subgroups, device.info()),
            device);
    };

    const auto dispatch_runs = [&](const Kernel& kernel) {
        const std::uint64_t piece = items_per_piece(16 * tiling.run_length, 1, device.info());
        run_in_pieces(runs, piece, device, [&](std::uint64_t first, std::uint64_t groups) {
            kernel.set("first_run", first);
            kernel.dispatch(groups);
        });
    };

    const auto allocate = [&] {
        return Sorted<Buffer>{scratch_words(count, device),
                              payload == Payload::nothing ? values : scratch_words(count, device)};
    };
    const std::array targets{allocate(), allocate()};
    const Buffer counts = Buffer::empty({digits * runs}, type_of<std::uint32_t>(), device);
    Sorted<Buffer> source{keys.as_bytes(), values.as_bytes()};
    for (std::uint32_t pass = 0; pass < 4; ++pass) {
        const Record shared{{"keys", source.keys},
                            {"count", count},
                            {"run_length", tiling.run_length},
                            {"shift", 8 * pass},
                            {"runs", runs}};
        counter.set(shared);
        counter.set("counts", counts);
        dispatch_runs(counter);

        const Sorted<Buffer>& target = targets[pass % 2];
        const Kernel mover =
            mover_for(payload == Payload::indices && pass > 0 ? Payload::values : payload);
        mover.set(shared);
        mover.set({{"positions", scan(counts, {.exclusive = true})}, {"moved_keys", target.keys}});
        if (payload != Payload::nothing) {
            mover.set({{"values", source.values}, {"moved_values", target.values}});
        }
        dispatch_runs(mover);
        source = target;
    }
    return {source.keys.view({count}, keys.dtype()), source.values};
}

/// Returns `values[indices[i]]` for each i. Values of any size but 4 bytes are moved this way.
Buffer gather(const Buffer& values, const Buffer& indices) {
    Buffer result = Buffer::empty(values.shape(), stored_element(values), values.device());
    if (result.size() == 0) return result;
    const Device device = values.device();
    const Kernel kernel = kernel_for({"sort/gather.comp"}, device);
    kernel.set({{"indices", indices},
                {"source", values.as_bytes()},
                {"target", result.as_bytes()},
                {"count", values.shape()[0]},
                {"item_bytes", result.size() / values.shape()[0]}});
    // Each item that a word holds may cost a whole cache line.
    const std::uint64_t items_in_word = divide_up(4 * values.shape()[0], result.size());
    const std::uint64_t piece =
        items_per_piece(64 * items_in_word, kernel.workgroup_size()[0], device.info());
    run_in_pieces(divide_up(result.size(), 4), piece, device,
                  [&](std::uint64_t first, std::uint64_t words) {
                      kernel.run(words, {{"first_word", first}});
                  });
    return result;
}

Operand checked_keys(const Value& keys, const Device& device) {
    Operand operand("sort", "keys", keys, device);
    operand.require_type({Scalar::i32, Scalar::u32, Scalar::f32});
    if (operand.shape().size() != 1) {
        throw BindingError(
            text::cat("sort: ", operand.describe(), " must have one dimension. Flatten it first."));
    }
    operand.require_one_binding();
    return operand;
}

}  // namespace

Array sort(const Array& keys, const SortOptions& options) {
    return sort(Value(keys), options).read();
}

Buffer sort(const Value& keys, const SortOptions& options) {
    const Device device = device_for({&keys, 1}, options.device);
    const Operand operand = checked_keys(keys, device);
    if (operand.count() == 0) return operand.empty_like();
    const Buffer unsorted = operand.buffer();
    return radix_sort(unsorted, Payload::nothing, unsorted).keys;
}

Sorted<Array> sort(const Array& keys, const Array& values, const SortOptions& options) {
    const Sorted<Buffer> sorted = sort(Value(keys), Value(values), options);
    return {sorted.keys.read(), sorted.values.read()};
}

Sorted<Buffer> sort(const Value& keys, const Value& values, const SortOptions& options) {
    const Device device = device_for(std::array{keys, values}, options.device);
    const Operand key_operand = checked_keys(keys, device);
    const Operand value_operand("sort", "values", values, device);
    const std::uint64_t count = key_operand.count();
    if (value_operand.shape().empty() || value_operand.shape()[0] != count) {
        throw BindingError(text::cat("sort: ", key_operand.describe(), " and ",
                                     value_operand.describe(), " must have the same length."));
    }
    value_operand.require_one_binding();
    if (count == 0) return {key_operand.empty_like(), value_operand.empty_like()};

    const Buffer items = value_operand.buffer();
    const Payload payload = items.size() == count * 4 ? Payload::values : Payload::indices;
    const Sorted<Buffer> sorted = radix_sort(key_operand.buffer(), payload, items);
    return {sorted.keys, payload == Payload::values
                             ? sorted.values.view(items.shape(), stored_element(items))
                             : gather(items, sorted.values)};
}

}  // namespace pumice::ops
