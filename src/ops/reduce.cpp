// Sum, minimum and maximum of a whole array, by the array layer's reductions.

#include <array>

#include "array/array.hpp"
#include "ops/operands.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/choices.hpp"

namespace pumice::ops {
namespace {

Scalar result_type(Scalar element, Reduction op) {
    if (op != Reduction::sum || element == Scalar::f32) return element;
    return element == Scalar::i32 ? Scalar::i64 : Scalar::u64;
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
    if (operand.count() == 0 && options.op != Reduction::sum) {
        throw BindingError(text::cat("reduce: ", operand.describe(),
                                     " is empty, so it has no minimum or maximum."));
    }
    using array::Reducer;
    constexpr std::array reducers{Reducer::sum, Reducer::min, Reducer::max};
    const Buffer result =
        array::reduce(reducers.at(static_cast<std::size_t>(options.op)), operand.strided_buffer(),
                      ~std::uint64_t{0}, result_type(element, options.op));
    // Like every operation here, it gives its work to the device at once, and returns an array.
    array::evaluate(result);
    return runtime::strided_view_of(result, {});
}

}  // namespace pumice::ops
