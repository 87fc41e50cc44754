#include "numpy/indexing/values.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>

#include "layout/packing/packing.hpp"
#include "layout/types/shapes.hpp"
#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/promotion.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using runtime::description_of;
using Complex = std::complex<double>;

std::optional<Buffer> buffer_in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? Buffer::from(*resource) : std::nullopt;
}

Value host_value(const Number& number) {
    return std::visit(
        []<class T>(const T& held) -> Value {
            if constexpr (std::is_same_v<T, Complex>) {
                const Array array = Array::empty(scalar_type(Scalar::c128), {});
                std::memcpy(array.data, &held, sizeof held);
                return array;
            } else {
                return held;
            }
        },
        number.value);
}

/// Throws a `Refusal` in the words that `Buffer::write` has for a number that does not fit.
template <class Refusal>
[[noreturn]] void refuse(const Buffer& target, const Number& number) {
    const Layout& place = description_of(target).place();
    try {
        const layout::Packing packing(target.dtype(), host_value(number), place.path());
    } catch (const BindingError& error) {
        throw Refusal(error.what());
    }
    throw Refusal(text::cat("'", place.path(), "' cannot hold this number."));
}

/// Returns `number`, as an integer if that is what the target holds, after checking its range.
Number exact_for(const Buffer& target, const Number& number) {
    const Type& element = *target.dtype();
    const Scalar type = element.scalar;
    if (element.kind != Type::Kind::scalar || is_complex(type)) return number;
    if (std::holds_alternative<Complex>(number.value)) refuse<TypeError>(target, number);
    if (is_float(type) || std::holds_alternative<bool>(number.value)) return number;
    const auto* real = std::get_if<double>(&number.value);
    if (real != nullptr && *real != std::trunc(*real)) refuse<ValueError>(target, number);
    if (side_of_range(number, type) != 0) refuse<OverflowError>(target, number);
    if (real == nullptr) return number;
    return *real < 0 ? Number{static_cast<std::int64_t>(*real)}
                     : Number{static_cast<std::uint64_t>(*real)};
}

/// Returns the shape of host data as an array of `element`, judging by its first items.
Shape host_shape(const Value& value, const Type& element) {
    if (const auto* array = value.get_if<Array>()) return array->shape;
    if (const std::optional<Buffer> buffer = buffer_in(value))
        return element.scalar == Scalar::pointer ? Shape{} : buffer->shape();
    if (const auto* list = value.get_if<List>()) {
        Shape shape = list->empty() ? Shape{} : host_shape(list->front(), element);
        shape.insert(shape.begin(), list->size());
        return shape;
    }
    const auto* record = value.get_if<Record>();
    if (record == nullptr || record->empty()) return {};
    const Member* member = layout::find_member(element, record->front().first);
    if (member == nullptr) return {};
    const layout::Dimensions inner = layout::dimensions_of(member->type);
    Shape shape = host_shape(record->front().second, *inner.element);
    shape.resize(shape.size() - std::min(shape.size(), inner.shape.size()));
    return shape;
}

/// Returns whether `Buffer::write` would copy the bytes of `value` unchanged. If so, they must fill
/// the target: `write` accepts fewer, but an assignment covers everything that it selects.
bool is_raw(const Buffer& target, const Value& value) {
    const auto* bytes = value.get_if<Bytes>();
    const bool untyped = target.origin() == Buffer::Origin::bytes;
    const Array* given = bytes != nullptr ? &bytes->data : nullptr;
    if (given == nullptr && untyped && description_of(target).is_dense())
        given = value.get_if<Array>();
    if (given == nullptr) return false;
    const std::uint64_t size = untyped ? target.count() : target.size();
    const std::uint64_t count = given->count() * given->element->size;
    if (count == size) return true;
    throw ValueError(text::cat("Cannot assign ", text::byte_count(count), " to a selection of ",
                               text::byte_count(size), "."));
}

}  // namespace

Source source_of(const ArrayLike& value) {
    if (const auto* buffer = value.get_if<Buffer>()) return Source(std::in_place_index<1>, *buffer);
    if (const auto* number = value.get_if<Number>()) return Source(std::in_place_index<0>, *number);
    return Source(std::in_place_index<2>, *value.get_if<Array>());
}

Source source_in(const Value& value) {
    if (const std::optional<Buffer> buffer = buffer_in(value)) return source_of(*buffer);
    return std::visit(
        [&]<class T>(const T& held) {
            if constexpr (std::is_arithmetic_v<T>) {
                return source_of(held);
            } else {
                return Source(std::in_place_index<2>, value);
            }
        },
        value.variant());
}

array::Constant constant_for(const Buffer& target, const Number& number) {
    return to_constant("an assignment", exact_for(target, number), target.dtype()->scalar);
}

Value value_for(const Buffer& target, const Number& number) {
    return host_value(exact_for(target, number));
}

Shape shape_of(const Source& source, const Buffer& target) {
    if (const auto* buffer = std::get_if<Buffer>(&source)) return buffer->shape();
    const auto* value = std::get_if<Value>(&source);
    return value != nullptr ? host_shape(*value, *target.dtype()) : Shape{};
}

bool fits_shape(const Shape& values, const Shape& target) {
    for (std::size_t back = 1; back <= values.size(); ++back) {
        const std::uint64_t length = values[values.size() - back];
        if (length != 1 && (back > target.size() || length != target[target.size() - back]))
            return false;
    }
    return true;
}

Buffer fitted(const Buffer& values, const Shape& target) {
    if (!fits_shape(values.shape(), target)) {
        throw ValueError(text::cat("Cannot broadcast values of shape ", shape_text(values.shape()),
                                   " to a selection of shape ", shape_text(target), "."));
    }
    if (values.shape().size() <= target.size()) return values;
    layout::Strided view = description_of(values).view;
    const auto extra = static_cast<std::ptrdiff_t>(view.shape.size() - target.size());
    view.shape.erase(view.shape.begin(), view.shape.begin() + extra);
    view.strides.erase(view.strides.begin(), view.strides.begin() + extra);
    return runtime::strided_view_of(values, std::move(view));
}

Buffer staged(const Source& source, const Buffer& target) {
    if (const auto* buffer = std::get_if<Buffer>(&source)) {
        require_device("an assignment", *buffer, target.device());
        return converted_for(target, *buffer);
    }
    const auto* number = std::get_if<Number>(&source);
    if (number != nullptr && is_computable(target)) {
        return array::convert(constant_for(target, *number), target.dtype()->scalar, {},
                              target.device());
    }
    const Value value = number != nullptr ? value_for(target, *number) : std::get<Value>(source);
    const bool is_bytes = value.get_if<Bytes>() != nullptr;
    Buffer values =
        empty_with_elements_of(target, is_bytes ? target.shape() : shape_of(source, target));
    if (is_bytes) is_raw(values, value);
    values.write(value);
    return values;
}

void write_from_host(const Buffer& target, const Value& value) {
    const Shape shape = host_shape(value, *target.dtype());
    const bool raw = value.get_if<Bytes>() != nullptr && !description_of(target).is_dense();
    if (!raw && (is_raw(target, value) || shape == target.shape())) return target.write(value);
    // A CUDA tensor is a Resource, whose shape `write` checks.
    if (value.get_if<Resource>() != nullptr) return target.write(value);
    if (raw || fits_shape(shape, target.shape())) {
        const Buffer values = staged(Source(std::in_place_index<2>, value), target);
        return store(target, fitted(values, target.shape()));
    }
    // `write` takes further shapes, such as flattened ones, and else says what it expected.
    try {
        target.write(value);
    } catch (const BindingError& error) {
        throw ValueError(error.what());
    }
}

}  // namespace pumice::numpy
