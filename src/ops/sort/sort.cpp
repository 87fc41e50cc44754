// ops::sort, which checks its arguments and hands them to the radix sort.

#include <array>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/pieces.hpp"
#include "ops/sort/radix.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "support/checked.hpp"

namespace pumice::ops {
namespace {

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
