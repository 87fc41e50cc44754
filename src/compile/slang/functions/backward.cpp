// bwd_diff(f) takes, for each parameter of f:
//
//     differentiable   in: an inout DifferentialPair, which gets the gradient
//                      inout: the same, but it starts with the cotangent
//                      out: the cotangent
//     no_diff          in, inout: the value
//                      out: nothing
//
// and last the cotangent of a differentiable result.

#include "compile/slang/functions/backward.hpp"

#include <span>
#include <utility>
#include <vector>

#include "compile/slang/functions/declarations.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Parameters = std::span<const FunctionParameter>;

/// Returns the name of the type of a Slang type's gradients.
std::string differential_name(const Type& type) {
    if (type.kind == Type::Kind::array)
        return cat(differential_name(*type.element), "[", type.count, "]");
    return type.kind == Type::Kind::structure ? type.name + ".Differential" : type.name;
}

std::string declared(const FunctionParameter& parameter, const std::string& name) {
    return cat(parameter.direction == Direction::inout ? "in" : "",
               parameter.direction == Direction::in ? "" : "out ", parameter.spelling, " ", name);
}

/// Defines a function that calls `forward` with fewer arguments, since bwd_diff takes no defaults.
std::string with_defaults(const std::string& name, const FunctionDeclaration& forward,
                          Parameters passed) {
    std::vector<std::string> parameters;
    std::vector<std::string> names;
    for (const FunctionParameter& it : passed) {
        names.push_back(cat("pumice_", names.size()));
        parameters.push_back(
            cat(it.is_differentiable ? "" : "no_diff ", declared(it, names.back())));
    }
    const std::optional<FunctionParameter>& result = forward.result;
    return cat("[Differentiable] ", result && !result->is_differentiable ? "no_diff " : "",
               result ? result->spelling : "void", " ", name, "(", text::join(parameters),
               ") {\n    ", result ? "return " : "", forward.callee, "(", text::join(names),
               ");\n}\n");
}

/// Writes the backward pass of one function.
class BackwardWriter {
public:
    BackwardWriter(const SlangScope& scope, const FunctionDeclaration& forward)
        : scope_(&scope),
          forward_(&forward),
          made_{.callee = "pumice_backward", .text = cat("the backward pass of ", forward.text)} {}

    FunctionDeclaration write() {
        const std::optional<FunctionParameter>& result = forward_->result;
        if (result && result->is_differentiable)
            cotangent_ = add(gradient("cotangent", *result), Direction::in);
        const Parameters all = forward_->parameters;
        for (std::size_t index = 0; index < all.size(); ++index) {
            if (all[index].has_default) {
                const std::string shorter = cat("pumice_forward", index);
                made_.prelude += with_defaults(shorter, *forward_, all.first(index));
                define_overload(shorter);
            }
            pass(all[index]);
        }
        define_overload(forward_->callee);
        return std::move(made_);
    }

private:
    /// Defines the backward pass for the parameters so far.
    void define_overload(const std::string& primal) {
        std::vector<std::string> operands = operands_;
        if (!cotangent_.empty()) operands.push_back(cotangent_);
        made_.prelude +=
            cat("void ", made_.callee, "(", text::join(declarations_), ") {\n", before_,
                "    bwd_diff(", primal, ")(", text::join(operands), ");\n", after_, "}\n");
    }

    /// Adds a parameter to the backward pass, and returns its name in the code.
    std::string add(const FunctionParameter& like, Direction direction) {
        std::string name = cat("pumice_", made_.parameters.size());
        made_.parameters.push_back({like.name, direction, like.type, like.spelling});
        declarations_.push_back(declared(made_.parameters.back(), name));
        return name;
    }

    /// Describes a parameter that holds a gradient or a cotangent of `primal`.
    FunctionParameter gradient(std::string name, const FunctionParameter& primal) {
        const std::string spelling = differential_name(*primal.type);
        slang::TypeReflection* type = scope_->type(spelling);
        FunctionParameter parameter;
        if (type != nullptr) parameter = describe_parameter(*scope_, std::move(name), type);
        if (!parameter.type) {
            made_.unsupported =
                cat("An array cannot hold the gradient of '", primal.name, "': ", spelling,
                    " is empty or is not plain data. Mark it `no_diff`.");
        }
        parameter.spelling = spelling;
        return parameter;
    }

    /// Adds what bwd_diff takes for one parameter of the function.
    void pass(const FunctionParameter& parameter) {
        const bool is_read = parameter.direction != Direction::out;
        const std::string value = is_read ? add(parameter, Direction::in) : "";
        const std::string cotangent =
            parameter.is_differentiable && parameter.direction != Direction::in
                ? add(gradient(cat("cotangent of ", parameter.name), parameter), Direction::in)
                : "";
        if (!is_read || !parameter.is_differentiable) {
            const std::string& operand = is_read ? value : cotangent;
            if (!operand.empty()) operands_.push_back(operand);
            return;
        }
        const std::string& pair = operands_.emplace_back(value + "_pair");
        before_ += cat("    var ", pair, " = diffPair(", value, cotangent.empty() ? "" : ", ",
                       cotangent, ");\n");
        after_ += cat("    ",
                      add(gradient(cat("gradient of ", parameter.name), parameter), Direction::out),
                      " = ", pair, ".d;\n");
    }

    const SlangScope* scope_;
    const FunctionDeclaration* forward_;
    FunctionDeclaration made_;
    std::vector<std::string> declarations_, operands_;
    /// The name of the result's cotangent, if there is one.
    std::string cotangent_;
    /// The statements before and after the call.
    std::string before_, after_;
};

}  // namespace

FunctionDeclaration backward_pass(const SlangScope& scope, const FunctionDeclaration& forward) {
    return BackwardWriter(scope, forward).write();
}

}  // namespace pumice::compile
