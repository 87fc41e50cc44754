#include "function/callable.hpp"

#include <algorithm>
#include <utility>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::function {
namespace {

using Kind = Type::Kind;

std::uint64_t alignment_of(const Type& type) {
    if (type.kind == Kind::scalar) return type.size;
    if (type.kind != Kind::structure) return alignment_of(*type.element);
    std::uint64_t alignment = 1;
    for (const Member& member : type.members)
        alignment = std::max(alignment, alignment_of(*member.type));
    return alignment;
}

/// Lays a type out as C does, with matrices by rows.
TypePtr with_natural_layout(const Type& type) {
    if (type.kind == Kind::scalar) return runtime::stored_type(type.scalar);
    if (type.kind == Kind::structure) {
        std::vector<Member> members;
        std::uint64_t end = 0;
        for (const Member& member : type.members) {
            TypePtr laid_out = with_natural_layout(*member.type);
            const std::uint64_t offset = round_up(end, alignment_of(*laid_out));
            end = offset + laid_out->size;
            members.push_back({member.name, offset, std::move(laid_out)});
        }
        const std::uint64_t alignment = alignment_of(*struct_type(members));
        return struct_type(std::move(members), round_up(end, alignment), type.name);
    }
    const TypePtr element = with_natural_layout(*type.element);
    if (type.kind == Kind::array) return array_type(element, type.count, element->size);
    const auto count = static_cast<std::uint32_t>(type.count);
    if (type.kind == Kind::vector) return vector_type(element, count);
    return matrix_type(element, count, type.columns, type.columns * element->size, true);
}

std::uint64_t count_scalars(const Type& type) {
    if (type.kind == Kind::scalar) return 1;
    if (type.kind == Kind::matrix) return type.count * type.columns;
    if (type.kind != Kind::structure)
        return checked_multiply(type.count, count_scalars(*type.element));
    std::uint64_t count = 0;
    for (const Member& member : type.members)
        count = checked_add(count, count_scalars(*member.type));
    return count;
}

/// Completes a Part that has its path, and the axes and steps that lead to `declared`.
Part with_contents(Part part, const Type& declared) {
    const TypePtr laid_out = with_natural_layout(declared);
    const layout::Dimensions dimensions = layout::dimensions_of(laid_out);
    part.type_name = declared.name;
    part.type = layout::packed_type(part.shape, laid_out);
    part.element = dimensions.element;
    part.shape.insert(part.shape.end(), dimensions.shape.begin(), dimensions.shape.end());

    const Type* inner = &declared;
    for (; inner->kind != Kind::scalar && inner->kind != Kind::structure;
         inner = inner->element.get()) {
        part.steps.push_back({inner->kind});
    }
    if (inner->kind == Kind::scalar) part.scalar_name = inner->name;
    const Part around = part;
    for (const Member& member : inner->members) {
        Part inside = around;
        inside.path = text::cat(part.path, ".", member.name);
        inside.steps.push_back({Kind::structure, member.name});
        part.members.push_back(with_contents(std::move(inside), *member.type));
    }
    return part;
}

}  // namespace

Callable::Callable(compile::FunctionDeclaration given) : declaration(std::move(given)) {
    if (!declaration.unsupported.empty()) return;
    std::uint64_t scalars = 0;
    const auto add = [&](const std::string& name, const Type& type, compile::Direction direction) {
        scalars = checked_add(scalars, count_scalars(type));
        if (scalars > max_scalars) {
            throw LimitError(text::cat(
                "The parameters and the result of ", declaration.text, " hold more than ",
                max_scalars, " numbers, the limit for one call of a function.\n  Declare '", name,
                "' as a buffer of the shader, and give it in 'bind'."));
        }
        Part part;
        part.parameter = parts.size();
        part.path = name;
        part.is_read = direction != compile::Direction::out;
        part.is_written = direction != compile::Direction::in;
        parts.push_back(with_contents(std::move(part), type));
    };
    for (const compile::FunctionParameter& parameter : declaration.parameters)
        add(parameter.name, *parameter.type, parameter.direction);
    if (declaration.result) add("out", *declaration.result->type, compile::Direction::out);
}

}  // namespace pumice::function
