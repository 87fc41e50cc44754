#pragma once

// Finds functions and types by name in a Slang module and its imports. Slang parses and checks each
// name as an expression, so what is found here is what a wrapper's call will mean.

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compile/slang/library.hpp"
#include "compile/source.hpp"

namespace pumice::compile {

/// A FunctionName is a name such as "shapes::area<float, 3>", taken apart.
struct FunctionName {
    /// The name before its last list of generic arguments. It is empty if the text is not a name.
    std::string base;
    std::vector<std::string> arguments{};
};

/// Takes apart the name of a function, or of a generic type.
FunctionName parse_function_name(std::string_view name);

/// A Callee is a function with no open generic parameter, and the expression that names it.
struct Callee {
    slang::FunctionReflection* function = nullptr;
    std::string expression;
};

/// A SlangScope is the global scope of a shader's main file. It must not outlive its session.
class SlangScope {
public:
    SlangScope(slang::ISession& session, slang::IModule& module, const Source& source);

    /// Returns the overloads that an expression names, without Slang's built-in ones.
    std::vector<slang::FunctionReflection*> functions(const std::string& expression) const;
    /// Returns the type of that name, or null.
    slang::TypeReflection* type(const std::string& name) const;
    /// Returns the qualified names of the functions that can be called without an object.
    std::vector<std::string> function_names() const;
    /// Returns the structs that are not generic.
    std::vector<slang::TypeReflection*> structs() const;

    /// Returns whether the function that an expression names needs an object.
    bool is_method(const Callee& callee) const;
    /// Returns whether a parameter is `__ref`, which reflection does not tell from `in`.
    bool is_reference(slang::FunctionReflection* function, const std::string& parameter) const;
    /// Returns the fields of a struct, starting with those that it inherits.
    std::vector<slang::VariableReflection*> fields(slang::TypeReflection* structure) const;
    slang::ProgramLayout& layout() const { return *layout_; }

private:
    void find_references(std::string_view code);

    slang::ISession* session_;
    slang::ProgramLayout* layout_;
    std::vector<slang::DeclReflection*> modules_;
    /// The name of each `__ref` parameter, after that of its function.
    std::set<std::pair<std::string, std::string>> references_;
};

slang::DeclReflection* declaration_of(slang::FunctionReflection* function);

/// Returns whether a function has generic parameters of its own.
bool is_generic(slang::FunctionReflection* function);

/// Returns a type's name as Slang prints it, such as "vector<float,3>".
std::string full_name(slang::TypeReflection* type);

}  // namespace pumice::compile
