#include "compile/slang/functions/declarations.hpp"

#include <algorithm>
#include <utility>

#include "compile/slang/types.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Kind = slang::TypeReflection::Kind;

std::string short_name(slang::TypeReflection* type) { return SlangType{nullptr, type}.name(); }

/// Converts a Slang type to a Type, and remembers the part of it that has no counterpart.
class Converter {
public:
    explicit Converter(const SlangScope& scope) : scope_(&scope) {}

    /// Returns null if the type is not plain data of a fixed size.
    TypePtr convert(slang::TypeReflection* type) {
        TypePtr made = by_kind(type);
        if (!made && culprit_ == nullptr) culprit_ = type;
        return made;
    }

    /// Says why `convert` has failed, and what to do, as the end of a sentence.
    std::string reason() const {
        const std::string name = short_name(culprit_);
        if (!constant_member_.empty()) {
            return cat("the member '", constant_member_, "' of ", name,
                       " is const, so it cannot be set. Remove the `const`.");
        }
        switch (culprit_->getKind()) {
            case Kind::Interface:
                return cat(name, " is an interface. Use a generic parameter instead: <T: ", name,
                           ">.");
            case Kind::Pointer:
                return cat(name,
                           " is a device address. Use `inout` for an element of an array, or a "
                           "global pointer that is given in 'bind'.");
            case Kind::Array:
                return cat(name, " has no fixed length. Give it one, or make that generic.");
            case Kind::Vector:
            case Kind::Matrix:
                return cat(name, " is not a vector or matrix that Vulkan has. Use an array type.");
            case Kind::Struct:
                return cat(name, " is not a struct of plain fields. Pass its parts instead.");
            default:
                return cat(name,
                           " is not plain data. Declare a resource as a global, and give it in "
                           "'bind'.");
        }
    }

private:
    static TypePtr scalar(slang::TypeReflection* type, std::string name = {}) {
        const Scalar scalar = scalar_of(type->getScalarType());
        return scalar_type(scalar,
                           {.size = scalar == Scalar::boolean ? 4U : 0U,
                            .name = name.empty() ? slang_name_of(scalar) : std::move(name)});
    }

    TypePtr by_kind(slang::TypeReflection* type) {
        const auto fits = [](std::size_t count) { return count >= 1 && count <= 4; };
        switch (type->getKind()) {
            case Kind::Scalar:
                return scalar(type);
            case Kind::Enum:
                return scalar(type->getElementType(), full_name(type));
            case Kind::Vector: {
                const std::size_t count = type->getElementCount(reflection());
                if (!fits(count)) return nullptr;
                const TypePtr component = scalar(type);
                return vector_type(component, static_cast<std::uint32_t>(count),
                                   cat(component->name, count));
            }
            case Kind::Matrix: {
                const unsigned rows = type->getRowCount();
                const unsigned columns = type->getColumnCount();
                const TypePtr component = scalar(type);
                // Slang crashes on the code that moves a matrix of booleans.
                if (!fits(rows) || !fits(columns) || component->scalar == Scalar::boolean)
                    return nullptr;
                return matrix_type(component, rows, columns, component->size * columns, true,
                                   cat(component->name, rows, "x", columns));
            }
            case Kind::Array:
                return array(type);
            case Kind::Struct:
                return structure(type);
            default:
                return nullptr;
        }
    }

    TypePtr array(slang::TypeReflection* type) {
        const TypePtr element = convert(type->getElementType());
        const std::size_t count = type->getElementCount(reflection());
        if (!element || count == 0 || count == SLANG_UNBOUNDED_SIZE || count == SLANG_UNKNOWN_SIZE)
            return nullptr;
        // In a type, as opposed to a declarator, the outermost length comes last.
        return array_type(element, count, element->size, cat(element->name, "[", count, "]"));
    }

    TypePtr structure(slang::TypeReflection* type) {
        std::vector<Member> members;
        std::uint64_t end = 0;
        for (slang::VariableReflection* field : scope_->fields(type)) {
            // The storage of bit fields has names that code cannot use.
            const std::string name = field->getName();
            if (field->findModifier(slang::Modifier::Const) != nullptr) {
                constant_member_ = name;
                return nullptr;
            }
            const TypePtr member = name.starts_with('$') ? nullptr : convert(field->getType());
            if (!member) return nullptr;
            members.push_back({name, std::exchange(end, end + member->size), member});
        }
        return members.empty() ? nullptr : struct_type(std::move(members), 0, short_name(type));
    }

    SlangReflection* reflection() const {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): the C name of this class.
        return reinterpret_cast<SlangReflection*>(&scope_->layout());
    }

    const SlangScope* scope_;
    slang::TypeReflection* culprit_ = nullptr;
    std::string constant_member_;
};

Direction direction_of(slang::VariableReflection* parameter) {
    const auto has = [&](slang::Modifier::ID id) { return parameter->findModifier(id) != nullptr; };
    if (has(slang::Modifier::InOut)) return Direction::inout;
    if (!has(slang::Modifier::Out)) return Direction::in;
    return has(slang::Modifier::In) ? Direction::inout : Direction::out;
}

std::string parameter_name(slang::FunctionReflection* function, unsigned index) {
    const char* name = function->getParameterByIndex(index)->getName();
    return name != nullptr && *name != 0 ? name : cat("_", index);
}

/// Returns whether a type has gradients, unless a declaration says `no_diff`. Slang's own isSubType
/// crashes if it is asked about IDifferentiable.
bool has_gradient(const SlangScope& scope, const Type& type) {
    if (type.kind == Type::Kind::array) return has_gradient(scope, *type.element);
    if (type.kind == Type::Kind::structure)
        return scope.type(type.name + ".Differential") != nullptr;
    return is_float(type.scalar);
}

}  // namespace

FunctionParameter describe_parameter(const SlangScope& scope, std::string name,
                                     slang::TypeReflection* type) {
    const TypePtr converted = Converter(scope).convert(type);
    return {.name = std::move(name),
            .type = converted,
            .spelling = converted ? converted->name : std::string()};
}

FunctionDeclaration describe_function(const SlangScope& scope, const Callee& callee) {
    slang::FunctionReflection* function = callee.function;
    FunctionDeclaration made{.callee = callee.expression,
                             .text = signature_of(function, callee.expression)};
    if (scope.is_method(callee)) {
        made.unsupported =
            "It is a method, which needs an object. Write a function that takes the struct as a "
            "parameter and calls the method.";
        return made;
    }
    const bool is_differentiable =
        function->findModifier(slang::Modifier::Differentiable) != nullptr;
    const auto describe = [&](const std::string& subject, std::string name,
                              slang::TypeReflection* type, const slang::Modifier* no_diff) {
        FunctionParameter parameter = describe_parameter(scope, std::move(name), type);
        parameter.is_differentiable = is_differentiable && no_diff == nullptr && parameter.type &&
                                      has_gradient(scope, *parameter.type);
        if (!parameter.type && made.unsupported.empty()) {
            Converter converter(scope);
            converter.convert(type);
            made.unsupported = cat("An array cannot hold ", subject, ": ", converter.reason());
        }
        return parameter;
    };
    for (unsigned i = 0; i < function->getParameterCount(); ++i) {
        slang::VariableReflection* variable = function->getParameterByIndex(i);
        const std::string name = parameter_name(function, i);
        FunctionParameter& parameter = made.parameters.emplace_back(
            describe(cat("the parameter '", name, "'"), name, variable->getType(),
                     variable->findModifier(slang::Modifier::NoDiff)));
        parameter.direction =
            scope.is_reference(function, name) ? Direction::inout : direction_of(variable);
        parameter.has_default = variable->hasDefaultValue();
    }
    slang::TypeReflection* result = function->getReturnType();
    if (result->getScalarType() != slang::TypeReflection::ScalarType::Void) {
        made.result = describe("the result", "result", result,
                               function->findModifier(slang::Modifier::NoDiff));
        made.result->direction = Direction::out;
    }
    made.is_differentiable = is_differentiable && made.unsupported.empty();
    return made;
}

std::vector<FunctionParameter> parameters_without_types(slang::FunctionReflection* function) {
    std::vector<FunctionParameter> all(function->getParameterCount());
    for (unsigned i = 0; i < all.size(); ++i) {
        all[i].name = parameter_name(function, i);
        all[i].direction = direction_of(function->getParameterByIndex(i));
    }
    return all;
}

std::string signature_of(slang::FunctionReflection* function, const std::string& name) {
    std::vector<std::string> generics;
    if (is_generic(function) && !name.ends_with('>')) {
        for (const GenericParameter& it : generic_parameters(function)) {
            generics.push_back(cat(it.name, it.constraints.empty() ? "" : ": ",
                                   text::join(it.constraints, " & ")));
        }
    }
    std::vector<std::string> parameters;
    for (unsigned i = 0; i < function->getParameterCount(); ++i) {
        slang::VariableReflection* variable = function->getParameterByIndex(i);
        const Direction direction = direction_of(variable);
        parameters.push_back(
            cat(direction == Direction::inout ? "in" : "", direction == Direction::in ? "" : "out ",
                short_name(variable->getType()), " ", parameter_name(function, i)));
    }
    return cat(short_name(function->getReturnType()), " ", name,
               generics.empty() ? "" : cat("<", text::join(generics), ">"), "(",
               text::join(parameters), ")");
}

std::string slang_name_of(Scalar scalar) {
    switch (scalar) {
        case Scalar::boolean:
            return "bool";
        case Scalar::i32:
            return "int";
        case Scalar::u32:
            return "uint";
        case Scalar::f16:
            return "half";
        case Scalar::bf16:
            return "BFloat16";
        case Scalar::f32:
            return "float";
        case Scalar::f64:
            return "double";
        case Scalar::f8e4m3:
            return "FloatE4M3";
        case Scalar::f8e5m2:
            return "FloatE5M2";
        case Scalar::pointer:
        case Scalar::c64:
        case Scalar::c128:
            return {};
        default:
            return cat(name_of(scalar), "_t");
    }
}

std::vector<GenericParameter> generic_parameters(slang::FunctionReflection* function) {
    slang::GenericReflection* generic = function->getGenericContainer();
    std::vector<GenericParameter> all;
    for (slang::DeclReflection* child : declaration_of(function)->getParent()->getChildren()) {
        const char* name = child->getName();
        if (name == nullptr) continue;
        if (child->getKind() == slang::DeclReflection::Kind::Variable) all.push_back({name});
        for (unsigned i = 0; i < generic->getTypeParameterCount(); ++i) {
            slang::VariableReflection* variable = generic->getTypeParameter(i);
            if (std::string_view(name) != variable->getName()) continue;
            GenericParameter& parameter = all.emplace_back(GenericParameter{name, true});
            for (unsigned k = 0; k < generic->getTypeParameterConstraintCount(variable); ++k) {
                parameter.constraints.push_back(
                    short_name(generic->getTypeParameterConstraintType(variable, k)));
            }
        }
    }
    return all;
}

}  // namespace pumice::compile
