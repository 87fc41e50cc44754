#include "compile/glsl/subroutines.hpp"

#include <map>
#include <set>

#include "compile/glsl/opengl.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

/// A type of subroutine.
struct SubroutineType {
    /// The header of the function that chooses among the subroutines, and the arguments that it
    /// passes on.
    std::string header, arguments;
    bool returns = false;
    /// The name of each subroutine, and the expression that gives its number.
    std::vector<std::pair<std::string_view, std::string>> choices{};
};

SubroutineType declare_type(const Code& code, const Declaration& it) {
    SubroutineType type{
        .header = text::cat(code.text({it.type.begin, it.lengths.end}), " ", block_prefix,
                            code[it.names[0].name], "(highp uint pumice_choice"),
        .arguments = {},
        .returns = code[it.type.begin] != "void"};
    std::vector<std::string> arguments;
    for (const Declaration& parameter : code.parameters_of(it)) {
        arguments.push_back(text::cat("pumice_argument", arguments.size()));
        type.header += text::cat(
            ", ", code.text({parameter.whole.begin, parameter.lengths.end}), " ", arguments.back(),
            parameter.names.empty() ? "" : code.text(parameter.names[0].lengths));
    }
    type.header += ")";
    type.arguments = text::join(arguments);
    return type;
}

/// Returns the value of `layout(index = ...)` among the qualifiers, or an empty string.
std::string explicit_index(const Code& code, const Declaration& it) {
    const auto layout = code.find(it.qualifiers, "layout");
    if (!layout || text::lower(code[*layout + 2]) != "index") return {};
    return code.text({*layout + 4, code.after(*layout + 1) - 1});
}

/// Defines the function that chooses. A number that is no subroutine's chooses the first.
std::string definition_of(const SubroutineType& type) {
    std::string body;
    for (std::size_t index = type.choices.size(); index-- > 0;) {
        const auto& [name, number] = type.choices[index];
        if (index > 0) body += text::cat("if (pumice_choice == uint(", number, ")) ");
        body += text::cat(type.returns ? "return " : "", name, "(", type.arguments, "); ",
                          index > 0 ? "else " : "");
    }
    return body.empty() ? "" : text::cat(" ", type.header, " { ", body, "}");
}

/// Turns `chosen[i](x)` into `Type(chosen[i], x)`, given the type of each uniform.
void rewrite_calls(Code& code, Range body,
                   const std::map<std::string_view, std::string_view>& uniforms) {
    for (std::size_t at = body.begin; at < body.end; ++at) {
        const auto uniform = uniforms.find(code[at]);
        if (uniform == uniforms.end()) continue;
        std::size_t open = at + 1;
        while (code[open] == "[") open = code.after(open);
        if (code[open] != "(") continue;
        code.prepend(at, text::cat(block_prefix, uniform->second, "("));
        code.replace(open, code[open + 1] == ")" ? "" : ", ");
    }
}

}  // namespace

void rewrite_subroutines(Code& code) {
    if (!code.has("subroutine")) return;
    const std::vector<Declaration> declarations = code.declarations();
    std::set<std::string> taken;
    for (const Declaration& it : declarations) {
        if (!it.body.empty()) taken.insert(explicit_index(code, it));
    }
    std::size_t next = 0;
    std::map<std::string_view, SubroutineType> types;
    std::map<std::string_view, std::string_view> uniforms;
    for (const Declaration& it : declarations) {
        rewrite_calls(code, it.body, uniforms);
        const auto keyword = code.find(it.qualifiers, "subroutine");
        if (!keyword || it.names.empty()) continue;
        if (!it.parameters) {
            for (const Declarator& name : it.names) uniforms[code[name.name]] = code[it.type.begin];
            code.replace({it.whole.begin, it.type.end}, "uniform highp uint");
        } else if (code[*keyword + 1] != "(") {
            const SubroutineType& type = types[code[it.names[0].name]] = declare_type(code, it);
            code.replace(it.whole, type.header + ";");
        } else {
            code.replace(it.qualifiers, "");
            if (it.body.empty()) continue;
            std::string number = explicit_index(code, it);
            while (number.empty() && !taken.insert(std::to_string(next)).second) ++next;
            if (number.empty()) number = std::to_string(next);
            for (const Range name : code.items({*keyword + 2, code.after(*keyword + 1) - 1})) {
                const auto type = types.find(code[name.begin]);
                if (type == types.end())
                    throw SourceFault(code, name.begin, "this is not a type of subroutine");
                type->second.choices.emplace_back(code[it.names[0].name], number);
            }
        }
    }
    for (const auto& [name, type] : types) code.append(code.size() - 1, definition_of(type));
}

}  // namespace pumice::compile::glsl
