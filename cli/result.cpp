#include "result.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// The array inside the block that GLSL wraps it in; anything else as it is.
Layout unwrapped(const Layout& layout) {
    const std::vector<Member>& members = layout.type()->members;
    const bool wrapper = members.size() == 1 && members[0].type->kind == Type::Kind::array;
    return wrapper ? layout[members[0].name] : layout;
}

bool has_run_time_array(const Type& type) {
    return type.runtime_length ||
           (!type.members.empty() && has_run_time_array(*type.members.back().type));
}

/// The dimensions that one element of an array takes on the host: (3) for a vec3.
Shape element_shape(const Type& array) {
    Shape shape;
    for (const Type* type = array.element.get();
         type->kind != Type::Kind::scalar && type->kind != Type::Kind::structure;
         type = type->element.get()) {
        shape.push_back(type->count);
        if (type->kind == Type::Kind::matrix) shape.push_back(type->columns);
    }
    return shape;
}

/// `shape` without `last`, if it ends in it.
Shape leading(Shape shape, const Shape& last) {
    if (shape.size() > last.size() && std::equal(last.rbegin(), last.rend(), shape.rbegin())) {
        shape.resize(shape.size() - last.size());
    }
    return shape;
}

std::uint64_t product(const Shape& shape) {
    std::uint64_t count = 1;
    for (const std::uint64_t length : shape) count = checked_multiply(count, length);
    return count;
}

/// That of an array, or of nested lists.
Shape shape_of(const Value& value) {
    if (const auto* array = value.get_if<Array>()) return array->shape;
    const auto* list = value.get_if<List>();
    if (list == nullptr) return {};
    Shape shape = list->empty() ? Shape() : shape_of(list->front());
    shape.insert(shape.begin(), list->size());
    return shape;
}

Array zeros_like(const Buffer& buffer) {
    Array array = Array::empty(buffer.dtype(), buffer.shape());
    std::fill_n(array.data, array.count() * array.element->size, std::byte{});
    return array;
}

}  // namespace

Result make_result(const Kernel& kernel, const std::string& name, const ShapeSources& sources) {
    const Layout layout = unwrapped(kernel.layout(name));
    const Type& type = *layout.type();
    const bool open = has_run_time_array(type);
    const bool plain = type.kind == Type::Kind::array;
    const Shape element = plain ? element_shape(type) : Shape();

    std::optional<Shape> counts;
    if (sources.shape != nullptr) {
        counts = leading(*sources.shape, element);
    } else if (sources.initial != nullptr) {
        if (plain) counts = leading(shape_of(*sources.initial), element);
    } else if (open) {
        counts = sources.usual;
    }
    if (open && !counts && sources.initial == nullptr) {
        throw BindingError(text::cat("The shader leaves the length of '", name,
                                     "' open, and no input suggests one. Give --shape ", name,
                                     "=LENGTH."));
    }

    const bool counted = open && sources.initial == nullptr;
    const Buffer buffer = Buffer::with_layout(
        layout, sources.initial != nullptr ? std::optional(*sources.initial) : std::nullopt,
        counted ? std::optional(product(*counts)) : std::nullopt, kernel.device());
    const Array bound = sources.initial != nullptr ? buffer.read() : zeros_like(buffer);
    if (!counts || (counted && !plain)) return {bound, bound};

    Shape shape = *counts;
    shape.insert(shape.end(), element.begin(), element.end());
    if (product(shape) != bound.count()) {
        if (sources.shape == nullptr) return {bound, bound};
        throw BindingError(text::cat("--shape gives '", name, "' ", product(shape),
                                     " values, but it has ", bound.count(), "."));
    }
    Array shaped = Array::view(bound.data, bound.element, shape);
    shaped.owner = bound.owner;
    return {bound, shaped};
}

std::optional<Shape> first_input_shape(const Kernel& kernel, const Record& inputs) {
    std::optional<Shape> fixed;
    for (const auto& [name, value] : inputs) {
        const Layout layout = unwrapped(kernel.layout(name));
        const Type& type = *layout.type();
        if (type.kind != Type::Kind::array) continue;
        Shape counts = leading(shape_of(value), element_shape(type));
        if (type.runtime_length) return counts;
        if (!fixed) fixed = counts;
    }
    return fixed;
}

}  // namespace pumice::cli
