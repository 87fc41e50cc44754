#include "numpy/sorting/common.hpp"

#include <cmath>
#include <limits>
#include <variant>

#include "array/array.hpp"
#include "numpy/arguments.hpp"
#include "numpy/promotion.hpp"
#include "ops/sort/ordering.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

/// Returns whether `operand` is a number without a dtype, that `type` is known to hold exactly.
bool holds_exactly(Scalar type, const ArrayLike& operand) {
    const auto* number = operand.get_if<Number>();
    if (number == nullptr || number->dtype) return false;
    if (const auto* real = std::get_if<double>(&number->value)) {
        return type == Scalar::f32 && std::abs(*real) <= std::numeric_limits<float>::max() &&
               static_cast<float>(*real) == *real;
    }
    const auto* integer = std::get_if<std::int64_t>(&number->value);
    if (integer == nullptr) return false;
    if (type == Scalar::f32) return *integer >= -(1 << 24) && *integer <= 1 << 24;
    return is_integer(type) && *integer >= iinfo(type).min &&
           std::cmp_less_equal(*integer, iinfo(type).max);
}

}  // namespace

Buffer last_axis_range(const Buffer& x, std::uint64_t first, std::uint64_t end) {
    layout::Strided view = runtime::description_of(x).view;
    view.shape.back() = end - first;
    if (end > first) view.offset += static_cast<std::int64_t>(first) * view.strides.back();
    return runtime::strided_view_of(x, std::move(view));
}

Buffer last_axis_item(const Buffer& x, std::uint64_t index) {
    layout::Strided view = runtime::description_of(x).view;
    if (x.count() > 0) view.offset += static_cast<std::int64_t>(index) * view.strides.back();
    view.shape.pop_back();
    view.strides.pop_back();
    return runtime::strided_view_of(x, std::move(view));
}

Buffer as_result(const Buffer& x, Scalar type) {
    array::require_support(type, x.device().info());
    return array::convert(x, type, x.shape(), x.device(), x.shape().empty());
}

Buffer lexical_order(const std::vector<Buffer>& keys) {
    Buffer order = ops::sorting_order(keys.at(0), false);
    for (auto key = keys.begin() + 1; key != keys.end(); ++key) {
        const Buffer reordered = ops::reordered_rows(*key, order);
        order = ops::reordered_rows(order, ops::sorting_order(reordered, false));
    }
    return order;
}

void require_vector(std::string_view function, std::string_view name, const Buffer& x) {
    if (x.shape().size() == 1) return;
    throw ValueError(text::cat(function, ": '", name, "' must have one dimension, but has shape ",
                               shape_text(x.shape()), "."));
}

Scalar real_scalar_of(std::string_view function, const Buffer& x) {
    const Scalar type = scalar_of(function, x);
    if (!is_complex(type)) return type;
    throw TypeError(text::cat(function, " takes real numbers, not ", name_of(type), "."));
}

std::pair<Buffer, Buffer> comparable(std::string_view function, const ArrayLike& a,
                                     const ArrayLike& b) {
    const Buffer* given = a.get_if<Buffer>() != nullptr ? a.get_if<Buffer>() : b.get_if<Buffer>();
    const Device device = given != nullptr ? given->device() : Device();
    const auto to_buffer = [&](const ArrayLike& operand) {
        if (const auto* buffer = operand.get_if<Buffer>()) {
            require_device(function, *buffer, device);
            return *buffer;
        }
        ArrayOptions options{.device = device};
        if (given != nullptr && holds_exactly(scalar_of(function, *given), operand))
            options.dtype = scalar_of(function, *given);
        return asarray(operand, options);
    };
    const Buffer first = to_buffer(narrowed_for_comparison(function, a, b));
    const Buffer second = to_buffer(narrowed_for_comparison(function, b, a));
    const Scalar type = promote_types(scalar_of(function, first), scalar_of(function, second));
    return {astype(first, type, false), astype(second, type, false)};
}

}  // namespace pumice::numpy
