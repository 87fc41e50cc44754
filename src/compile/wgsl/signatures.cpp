#include "compile/wgsl/signatures.hpp"

#include <string>

#include <nlohmann/json.hpp>

#include "support/text.hpp"

namespace pumice::compile::wgsl {
namespace {

using Json = nlohmann::json;

std::string text_at(const Json& object, const char* key) {
    const Json& value = object.at(key);
    return value.is_null() ? "" : value.get<std::string>();
}

std::string declaration_text(const Json& function) {
    std::string parameters;
    for (const Json& it : function.at("parameters")) {
        parameters += text::cat(parameters.empty() ? "" : ", ", text_at(it, "name"), ": ",
                                text_at(it, "declared"));
    }
    const Json& result = function.at("result");
    return text::cat("fn ", text_at(function, "name"), "(", parameters, ")",
                     result.is_null() ? "" : text::cat(" -> ", text_at(result, "declared")));
}

/// Returns why a function cannot be mapped over arrays, or nothing if it can.
std::string obstacle_of(const Json& function) {
    if (function.at("entry_point").get<bool>())
        return "It is an entry point. Run it with a Kernel, or move its work to a plain function.";
    for (const Json& it : function.at("parameters")) {
        const std::string space = text_at(it, "space");
        const std::string subject = text::cat("Its parameter '", text_at(it, "name"), "' is a ",
                                              text_at(it, "declared"), ", ");
        if (space == "workgroup") {
            return subject +
                   "but each call is on its own and has no workgroup. Take a ptr<function, T>, or "
                   "call it from an entry point.";
        }
        if (space == "buffer") {
            return subject +
                   "which only a resource of the shader can fill. Take a value or a "
                   "ptr<function, T>, or call it from a function that names the resource, and give "
                   "that in 'bind'.";
        }
        if (!it.at("plain").get<bool>()) {
            return subject +
                   "which an array cannot hold. Call it from a function that takes only numbers, "
                   "vectors, matrices, fixed arrays and structs, and give resources in 'bind'.";
        }
    }
    const Json& result = function.at("result");
    if (result.is_null() || (result.at("plain").get<bool>() && result.at("space").is_null()))
        return {};
    return text::cat("It returns a ", text_at(result, "declared"),
                     ", which an array cannot hold. Return numbers, vectors, matrices, fixed "
                     "arrays or structs.");
}

FunctionParameter parameter_of(const Json& value, const TypeReader& read_type) {
    const std::string space = text_at(value, "space");
    return {.name = text_at(value, "name"),
            .direction = value.value("written", false) ? Direction::inout : Direction::in,
            .type = read_type(value.at("type")),
            .spelling = text_at(value, "spelling"),
            .before = space.empty() ? "" : "&",
            .is_global = space == "private"};
}

FunctionDeclaration declaration_of(const Json& function, const TypeReader& read_type) {
    FunctionDeclaration declaration{.callee = text_at(function, "callee"),
                                    .text = declaration_text(function),
                                    .unsupported = obstacle_of(function)};
    if (!declaration.unsupported.empty()) return declaration;
    for (const Json& it : function.at("parameters"))
        declaration.parameters.push_back(parameter_of(it, read_type));
    if (const Json& result = function.at("result"); !result.is_null()) {
        declaration.result = parameter_of(result, read_type);
        declaration.result->direction = Direction::out;
    }
    return declaration;
}

}  // namespace

Overloads find_function(const Json& signatures, std::string_view name,
                        const TypeReader& read_type) {
    Overloads found;
    for (const Json& function : signatures) {
        const std::string other = text_at(function, "name");
        if (other == name) return {.declarations = {declaration_of(function, read_type)}};
        // Functions that pumice adds to a shader have this prefix.
        if (!function.at("entry_point").get<bool>() && !other.starts_with("pumice_"))
            found.other_names.push_back(other);
    }
    return found;
}

}  // namespace pumice::compile::wgsl
