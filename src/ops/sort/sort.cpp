// ops::sort, which checks its arguments and hands them to `sort_rows`.

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>

#include "array/index_width.hpp"
#include "ops/operands.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/recipes.hpp"
#include "ops/sort/ordering.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"

namespace pumice::ops {
namespace {

/// A GatherRecipe stands for gather.comp.
struct GatherRecipe {
    bool wide;
    std::uint32_t index_size;

    auto operator<=>(const GatherRecipe&) const = default;

    Variant variant(const DeviceInfo& device) const {
        return positioned("sort/gather.comp", wide)
            .define({{"INDEX_SIZE", index_size}, {"THREADS", element_threads(device)}});
    }
};

/// Returns `values[indices[i]]` for each i. Values of any size but 4 bytes are moved this way.
Buffer gather(const Buffer& values, const Buffer& indices) {
    const Device device = values.device();
    Buffer result = Buffer::empty(values.shape(), stored_element(values), device);
    const std::uint64_t bytes = result.size(), count = indices.count();
    if (bytes == 0) return result;
    const std::uint32_t index_size = size_of(indices.dtype()->scalar);
    // The kernel counts bytes, but unsigned, and so reaches twice as far as others.
    const bool wide = array::needs_wide_indices(std::max(bytes / 2, count), device.info());
    runtime::ArrayArguments arguments(device.info());
    arguments.add(std::uint32_t{0});
    arguments.add_array(indices, false);
    arguments.add_array(values, false);
    arguments.add_array(result, true);
    add_index(arguments, bytes, wide);
    add_index(arguments, bytes / count, wide);
    // Each item that a word holds may cost a whole cache line.
    const std::uint64_t threads = element_threads(device.info());
    dispatch_in_pieces(kernel_of(GatherRecipe{wide, index_size}, device), arguments,
                       divide_up(bytes, 4 * threads), 64 * threads * divide_up(4 * count, bytes),
                       device);
    return result;
}

Operand checked_keys(const Value& keys, const Device& device) {
    Operand operand("sort", "keys", keys, device);
    operand.require_type({Scalar::i32, Scalar::u32, Scalar::f32});
    if (operand.shape().size() != 1) {
        throw BindingError(
            text::cat("sort: ", operand.describe(), " must have one dimension. Flatten it first."));
    }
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
    return sort_rows({operand.buffer(), operand.dtype()->scalar}).keys.value();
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
    if (count == 0) return {key_operand.empty_like(), value_operand.empty_like()};

    const Buffer items = value_operand.buffer();
    RowSort job{key_operand.buffer(), key_operand.dtype()->scalar};
    if (items.size() == count * 4) {
        job.payload = Payload::values;
        job.values = items;
    } else {
        job.payload = Payload::indices;
        job.payload_type = index_type(count, device.info());
    }
    const SortedRows sorted = sort_rows(job);
    const Buffer payload = sorted.payload.value();
    return {sorted.keys.value(), job.values ? payload.view(items.shape(), stored_element(items))
                                            : gather(items, payload)};
}

}  // namespace pumice::ops
