#pragma once

// Converts Slang's reflection of a function to a FunctionDeclaration.

#include <string>
#include <vector>

#include "compile/functions.hpp"
#include "compile/slang/functions/lookup.hpp"

namespace pumice::compile {

/// Describes a function, or says in `unsupported` why it cannot be mapped over arrays.
FunctionDeclaration describe_function(const SlangScope& scope, const Callee& callee);

/// Describes an `in` parameter. Its `type` is null if arrays cannot hold values of the Slang type.
FunctionParameter describe_parameter(const SlangScope& scope, std::string name,
                                     slang::TypeReflection* type);

/// Returns only the names and directions of a function's parameters, which a generic has too.
std::vector<FunctionParameter> parameters_without_types(slang::FunctionReflection* function);

/// Returns a function's declaration for messages, such as "T add<T>(T a, T b)".
std::string signature_of(slang::FunctionReflection* function, const std::string& name);

/// Returns Slang's name for a scalar type, which is empty if it has none.
std::string slang_name_of(Scalar scalar);

/// A GenericParameter is a type parameter or a value parameter of a generic function.
struct GenericParameter {
    std::string name;
    bool is_type = false;
    /// The interfaces to which a type must conform.
    std::vector<std::string> constraints{};
};

/// Returns a generic function's own generic parameters, in order.
std::vector<GenericParameter> generic_parameters(slang::FunctionReflection* function);

}  // namespace pumice::compile
