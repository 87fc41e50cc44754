#include "compile/slang/functions/candidates.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "compile/slang/functions/declarations.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;

bool is_signed(Scalar it) {
    return it == Scalar::i8 || it == Scalar::i16 || it == Scalar::i32 || it == Scalar::i64;
}

/// Orders the kinds of scalar: booleans, integers, then floating-point numbers.
int kind_of(Scalar it) {
    if (it == Scalar::boolean) return 0;
    return it <= Scalar::u64 ? 1 : 2;
}

/// Returns the type in which two arrays meet. Unlike NumPy, it makes no double of types that have
/// none, since many devices and most built-in functions lack doubles.
Scalar promoted(Scalar a, Scalar b) {
    if (std::pair(kind_of(a), size_of(a)) < std::pair(kind_of(b), size_of(b))) std::swap(a, b);
    if (a == b || b == Scalar::boolean) return a;
    if (kind_of(a) == 2) return size_of(a) < 4 && size_of(b) >= size_of(a) ? Scalar::f32 : a;
    if (is_signed(a) == is_signed(b) || (is_signed(a) && size_of(a) > size_of(b))) return a;
    if (size_of(a) == 1) return Scalar::i16;
    return size_of(a) == 2 ? Scalar::i32 : Scalar::i64;
}

/// Returns the scalar that follows from some numbers. A plain number counts only if it is of a
/// higher kind than the arrays.
Scalar common_scalar(const std::vector<ArgumentType>& data) {
    std::optional<Scalar> strong;
    int weak_kind = 0;
    for (const ArgumentType& it : data) {
        const Scalar scalar = it.element->scalar;
        if (it.is_weak) {
            weak_kind = std::max(weak_kind, kind_of(scalar));
        } else {
            strong = strong ? promoted(*strong, scalar) : scalar;
        }
    }
    if (strong && kind_of(*strong) >= weak_kind) return *strong;
    if (weak_kind == 0) return Scalar::boolean;
    return weak_kind == 1 ? Scalar::i32 : Scalar::f32;
}

std::vector<Candidate> number_candidates(const std::vector<ArgumentType>& data,
                                         bool may_take_axes) {
    const Scalar common = common_scalar(data);
    if (slang_name_of(common).empty()) return {};
    // The others are for constraints that the data's own type does not meet.
    std::vector scalars{common};
    for (const Scalar other : {Scalar::i32, Scalar::u32, Scalar::f32}) {
        if (other != common && kind_of(other) >= kind_of(common)) scalars.push_back(other);
    }
    const std::vector<std::uint64_t>& shape =
        std::ranges::min_element(data, {}, [](const auto& it) { return it.shape.size(); })->shape;
    const std::uint64_t columns = may_take_axes && !shape.empty() ? shape.back() : 0;
    const std::uint64_t rows = columns != 0 && shape.size() > 1 ? shape[shape.size() - 2] : 0;
    const auto is_short = [](std::uint64_t length) { return length >= 2 && length <= 4; };
    std::vector<Candidate> all;
    for (const Scalar scalar : scalars) {
        const std::string name = slang_name_of(scalar);
        all.push_back({name});
        if (is_short(columns)) all.push_back({cat(name, columns), 1});
        if (is_short(columns) && is_short(rows)) all.push_back({cat(name, rows, "x", columns), 2});
        if (columns != 0) all.push_back({cat(name, "[", columns, "]"), 1});
    }
    return all;
}

std::vector<Candidate> struct_candidates(const SlangScope& scope, const ArgumentType& argument) {
    std::set<std::string> given;
    for (const ArgumentType& member : members_of(argument)) given.insert(member.name);
    const auto has_those = [&](slang::TypeReflection* type) {
        std::set<std::string> names;
        for (slang::VariableReflection* field : scope.fields(type)) names.insert(field->getName());
        return names == given;
    };
    // A Buffer that was made for a shader knows its struct's name.
    if (argument.element && !parse_function_name(argument.element->name).base.empty()) {
        slang::TypeReflection* named = scope.type(argument.element->name);
        if (named != nullptr && has_those(named)) return {{argument.element->name, 0, true}};
    }
    std::vector<Candidate> all;
    for (slang::TypeReflection* type : scope.structs()) {
        if (has_those(type)) all.push_back({full_name(type), 0, true});
    }
    return all;
}

}  // namespace

std::vector<ArgumentType> members_of(const ArgumentType& argument) {
    std::vector<ArgumentType> members = argument.members;
    if (argument.element) {
        members.clear();
        for (const Member& member : argument.element->members) {
            ArgumentType made{.name = member.name, .element = member.type};
            while (made.element->kind != Type::Kind::scalar &&
                   made.element->kind != Type::Kind::structure) {
                made.shape.push_back(made.element->count);
                if (made.element->kind == Type::Kind::matrix)
                    made.shape.push_back(made.element->columns);
                made.element = made.element->element;
            }
            members.push_back(std::move(made));
        }
    }
    for (ArgumentType& member : members)
        member.shape.insert(member.shape.begin(), argument.shape.begin(), argument.shape.end());
    return members;
}

std::vector<Candidate> candidates_for(const SlangScope& scope,
                                      const std::vector<ArgumentType>& data, bool may_take_axes) {
    const auto structure = std::ranges::find_if(data, [](const ArgumentType& it) {
        return !it.element || it.element->kind == Type::Kind::structure;
    });
    if (structure != data.end()) return struct_candidates(scope, *structure);
    return number_candidates(data, may_take_axes);
}

Candidate candidate_named(const SlangScope& scope, const std::string& name) {
    using Kind = slang::TypeReflection::Kind;
    Candidate candidate{name};
    slang::TypeReflection* type = scope.type(name);
    for (; type != nullptr && type->isArray(); type = type->getElementType()) ++candidate.rank;
    if (type != nullptr && type->getKind() == Kind::Vector) candidate.rank += 1;
    if (type != nullptr && type->getKind() == Kind::Matrix) candidate.rank += 2;
    return candidate;
}

}  // namespace pumice::compile
