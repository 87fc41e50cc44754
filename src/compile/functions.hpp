#pragma once

// The plain functions of a shader, as a front end reports them for `Shader::function`.
//
// To call one, the function layer writes a wrapper in the shader's own language: a compute entry
// point that loads the arguments, calls the function and stores the results. It compiles the shader
// again with that text in `Source::wrapper`. A front end therefore has two duties: to describe the
// functions (`Unit::functions`), and to compile a wrapper in the scope of the shader's main file.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pumice/type.hpp"
#include "pumice/value.hpp"

namespace pumice::compile {

/// The name of a wrapper's entry point in WGSL, Slang and HLSL. In GLSL it is `main`.
inline constexpr const char* wrapper_entry = "pumice_call";
/// The workgroup size that a wrapper asks for. A GLSL wrapper declares none: the front end adds
/// this one, unless the shader has its own.
inline constexpr std::uint32_t wrapper_workgroup_size = 256;

enum class Direction : std::uint8_t { in, out, inout };

/// A parameter of a function, or its result.
struct FunctionParameter {
    std::string name;
    Direction direction = Direction::in;
    /// A tree of scalars, vectors, matrices, fixed arrays and structs, with the source's names for
    /// types and members. Its offsets and strides mean nothing. For a pointer, it is the pointee.
    TypePtr type;
    /// The text with which a wrapper declares a variable of that type, such as "float[3]".
    std::string spelling;
    /// How a wrapper passes its variable: the text before and after the name. A WGSL pointer has
    /// "&" before it.
    std::string before{}, after{};
    /// Whether a wrapper's variable must be a global one, as for a WGSL `ptr<private, T>`.
    bool is_global = false;
    /// Whether the source gives a default, so that a call may leave this and later ones out.
    bool has_default = false;
    /// Whether a gradient flows to or from it, in a differentiable function.
    bool is_differentiable = false;
};

/// One overload of a function, or one specialization of a generic.
struct FunctionDeclaration {
    /// The expression that a wrapper calls, such as "add" or "add<float>".
    std::string callee;
    /// The declaration as messages show it.
    std::string text;
    std::vector<FunctionParameter> parameters{};
    /// Nothing if the function returns no value.
    std::optional<FunctionParameter> result{};
    /// If the function cannot be mapped over arrays, a sentence that says why and what to do
    /// instead. Of the other members, only `text` need then be set.
    std::string unsupported{};
    /// Source that a wrapper must start with, such as the definition of a generated callee.
    std::string prelude{};
    bool is_differentiable = false;
    /// The backward pass of a differentiable function, as another plain function. It takes the
    /// result's cotangent, and then for each parameter that a call passes: its value, its cotangent
    /// and an `out` gradient. Each of these is there only if the parameter has one.
    std::shared_ptr<const FunctionDeclaration> backward{};
};

/// What a call gives for one parameter. It chooses a generic's specialization.
struct ArgumentType {
    /// The parameter's name if the call gives it, and else empty.
    std::string name;
    /// A scalar or a struct. It is null for a Record, or a List that holds any.
    TypePtr element;
    std::vector<std::uint64_t> shape{};
    /// Whether it is made of plain numbers, whose type gives way to that of an array.
    bool is_weak = false;
    /// The members of a Record, each under its name. For a List of Records, those of the first.
    std::vector<ArgumentType> members{};
};

struct FunctionQuery {
    std::string name;
    /// The values of the shader's constants, on which the lengths of arrays may depend.
    Record constants{};
    /// The arguments of a call. Without them, a generic gives no declaration.
    std::optional<std::vector<ArgumentType>> arguments{};
};

/// The functions of one name.
struct Overloads {
    std::vector<FunctionDeclaration> declarations{};
    /// Whether one of them is generic, so that the query must be repeated with a call's arguments.
    bool has_generic = false;
    /// If the shader has no function of that name, the names of those that it has.
    std::vector<std::string> other_names{};
};

}  // namespace pumice::compile
