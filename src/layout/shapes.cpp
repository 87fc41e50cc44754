#include "layout/shapes.hpp"

#include <algorithm>

namespace pumice::layout {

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

TypePtr cut_to(const TypePtr& type, std::uint64_t room) {
    if (type->size <= room || type->extent > room) return type;
    auto cut = std::make_shared<Type>(*type);
    cut->size = room;
    return cut;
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
