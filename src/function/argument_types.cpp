#include "function/argument_types.hpp"

#include <algorithm>
#include <utility>

#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "support/scalars.hpp"

namespace pumice::function {
namespace {

/// Returns the first of int32, uint32, int64 and uint64 that holds the number.
Scalar type_of_integer(auto number) {
    if (std::in_range<std::int32_t>(number)) return Scalar::i32;
    if (std::in_range<std::uint32_t>(number)) return Scalar::u32;
    return std::in_range<std::int64_t>(number) ? Scalar::i64 : Scalar::u64;
}

/// Returns the type of plain numbers, which is float32 if any of them is a float.
Scalar type_of_numbers(const Value& value) {
    const auto* list = value.get_if<List>();
    if (list == nullptr) {
        if (value.get_if<bool>() != nullptr) return Scalar::boolean;
        if (const auto* number = value.get_if<std::int64_t>()) return type_of_integer(*number);
        if (const auto* number = value.get_if<std::uint64_t>()) return type_of_integer(*number);
        const auto* array = value.get_if<Array>();
        return array != nullptr && is_integer(array->element->scalar) ? Scalar::i32 : Scalar::f32;
    }
    Scalar widest = list->empty() ? Scalar::f32 : Scalar::boolean;
    for (const Value& item : *list) {
        widest = std::max(widest, type_of_numbers(item));
        if (widest == Scalar::f32) break;
    }
    return widest;
}

}  // namespace

std::optional<Buffer> buffer_in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? Buffer::from(*resource) : std::nullopt;
}

compile::ArgumentType type_of_argument(const Value& value) {
    auto [shape, first] = layout::probe(value);
    compile::ArgumentType type{.name = {}, .element = nullptr, .shape = std::move(shape)};
    const auto describe = [&](const TypePtr& element, const Shape& axes) {
        type.element = element;
        type.shape.insert(type.shape.end(), axes.begin(), axes.end());
    };
    if (layout::is_number(*first) || first->get_if<List>() != nullptr) {
        type.element = scalar_type(type_of_numbers(value));
        type.is_weak = true;
    } else if (const auto* array = first->get_if<Array>()) {
        type.element = array->element;
    } else if (const std::optional<Buffer> buffer = buffer_in(*first)) {
        describe(buffer->dtype(), buffer->shape());
    } else if (const auto* tensor = runtime::CudaTensor::in(*first)) {
        describe(tensor->array.element, tensor->array.shape);
    } else if (const auto* record = first->get_if<Record>()) {
        for (const auto& [name, member] : *record)
            type.members.emplace_back(type_of_argument(member)).name = name;
    }
    return type;
}

Shape shape_for(const Part& part, compile::ArgumentType argument) {
    const Type* element = argument.element.get();
    if (element != nullptr && element->kind == Type::Kind::scalar && is_complex(element->scalar) &&
        part.ends_in_vector()) {
        argument.shape.push_back(2);
    }
    // An empty list has no way to show the axes of its items.
    if (argument.is_weak && !argument.shape.empty() && argument.shape.back() == 0)
        argument.shape.insert(argument.shape.end(), part.shape.begin(), part.shape.end());
    return std::move(argument.shape);
}

bool has_axes_of(const Part& part, const Shape& shape) {
    return shape.size() >= part.shape.size() &&
           std::equal(part.shape.rbegin(), part.shape.rend(), shape.rbegin());
}

const Part* only_member_for(const Part& part, const Value& value) {
    if (part.members.size() != 1) return nullptr;
    const std::string& name = part.element->members.front().name;
    bool is_named = false;
    if (const auto* record = layout::probe(value).leaf->get_if<Record>()) {
        is_named = record->size() == 1 && record->front().first == name;
        if (!is_named && part.members.front().is_leaf()) return nullptr;
    } else if (const TypePtr element = type_of_argument(value).element) {
        is_named = layout::find_member(*element, name) != nullptr;
    }
    return is_named ? nullptr : &part.members.front();
}

bool has_same_bits(Scalar given, Scalar wanted) {
    return given == wanted ||
           (is_integer(given) && is_integer(wanted) && size_of(given) == size_of(wanted));
}

}  // namespace pumice::function
