#include "layout/types/shapes.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "pumice/error.hpp"

namespace pumice::layout {
namespace {

/// Returns whether the stride of some axis is less than the bytes that the axes with smaller
/// strides span together.
bool axes_overlap(const Array& array) {
    const auto step = [&](std::size_t axis) {
        return std::pair(static_cast<std::uint64_t>(std::abs(array.strides[axis])), axis);
    };
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
        std::uint64_t covered = array.element->extent;
        for (std::size_t other = 0; other < array.shape.size(); ++other) {
            if (step(other) < step(axis)) covered += (array.shape[other] - 1) * step(other).first;
        }
        if (array.shape[axis] > 1 && step(axis).first < covered) return true;
    }
    return false;
}

bool members_overlap(const Type& type) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> spans;
    for (const Member& member : type.members) {
        if (member.type->extent == 0) continue;
        if (members_overlap(innermost(*member.type))) return true;
        spans.emplace_back(member.offset, member.offset + member.type->extent);
    }
    std::ranges::sort(spans);
    const auto meet = [](const auto& a, const auto& b) { return b.first < a.second; };
    return std::ranges::adjacent_find(spans, meet) != spans.end();
}

}  // namespace

Dimensions dimensions_of(const TypePtr& type) {
    Dimensions result{type, {}, {}};
    const auto add = [&](std::uint64_t count, std::uint64_t stride) {
        result.shape.push_back(count);
        result.strides.push_back(static_cast<std::int64_t>(stride));
    };
    for (const Type* level = type.get();
         level->kind != Type::Kind::scalar && level->kind != Type::Kind::structure;
         level = level->element.get()) {
        if (level->kind == Type::Kind::matrix) {
            add(level->count, level->row_major ? level->stride : level->element->size);
            add(level->columns, level->row_major ? level->element->size : level->stride);
        } else {
            add(level->count, level->stride);
        }
        result.element = level->element;
    }
    return result;
}

const Type& innermost(const Type& type) {
    const Type* level = &type;
    while (level->kind != Type::Kind::scalar && level->kind != Type::Kind::structure)
        level = level->element.get();
    return *level;
}

TypePtr packed_type(std::span<const std::uint64_t> shape, TypePtr element) {
    for (std::size_t i = shape.size(); i-- > 0;)
        element = array_type(element, shape[i], element->size);
    return element;
}

TypePtr trim_padding(const TypePtr& type, std::uint64_t room) {
    if (type->size <= room || type->extent > room) return type;
    auto cut = std::make_shared<Type>(*type);
    cut->size = room;
    return cut;
}

void require_element(const Array& array) {
    if (array.element && (array.data == nullptr || array.strides.size() == array.shape.size()))
        return;
    throw BindingError(
        "An Array lacks an element type, or a stride for each dimension. Make it with Array::of or "
        "Array::view.");
}

bool overlaps_itself(const Array& array) {
    if (array.count() == 0 || array.element->extent == 0) return false;
    return axes_overlap(array) || members_overlap(*array.element);
}

const Member* find_member(const Type& type, std::string_view name) {
    const auto found = std::ranges::find(type.members, name, &Member::name);
    return found == type.members.end() ? nullptr : &*found;
}

std::vector<std::string> member_names(const Type& type) {
    std::vector<std::string> names;
    names.reserve(type.members.size());
    for (const Member& member : type.members) names.push_back(member.name);
    return names;
}

}  // namespace pumice::layout
