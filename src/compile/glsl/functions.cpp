#include "compile/glsl/functions.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "spirv/ir/instructions.hpp"
#include "spirv/reflect/types.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

using enum spv::Op;

/// Returns the name of the function that is declared, or nothing for any other declaration.
std::string_view function_name(const Code& code, const Declaration& it) {
    return it.parameters ? code[it.names[0].name] : std::string_view();
}

/// Returns a declaration's type as a constructor names it: `float[2] x[3]` gives "float[3][2]".
std::string spelling_of(const Code& code, const Declaration& it) {
    const bool defines_struct = code[it.type.begin] == "struct";
    return text::cat(defines_struct ? std::string(code[it.type.begin + 1]) : code.text(it.type),
                     it.names.empty() ? "" : code.text(it.names[0].lengths), code.text(it.lengths));
}

/// Returns the shader with a trivial body for each function, so that all of them compile, even
/// those that call a function which is not defined.
std::string outline_of(Code code) {
    for (const Declaration& it : code.declarations()) {
        if (it.body.empty()) continue;
        const std::string result = spelling_of(code, it);
        code.replace(it.body,
                     result == "void"
                         ? "{}"
                         : text::cat("{ ", result, " pumice_result; return pumice_result; }"));
    }
    return code.edited() + (defines_main(code) ? "" : "\nvoid main() {}\n");
}

/// Converts the type of a variable, which has no offsets in SPIR-V. Returns null for a type that is
/// more than numbers.
TypePtr data_type(const spirv::Module& module, spirv::Id id) {
    const spirv::Instruction& type = module[id];
    if (type.op >= OpTypeBool && type.op <= OpTypeMatrix) return spirv::TypeReader(module).read(id);
    if (type.op == OpTypeArray) {
        const TypePtr element = data_type(module, type[0]);
        return element ? array_type(element, spirv::length_of(module, type), element->size)
                       : nullptr;
    }
    if (type.op != OpTypeStruct) return nullptr;
    std::vector<Member> members;
    std::uint64_t offset = 0;
    for (std::uint32_t index = 0; index < type.operands.size(); ++index) {
        Member member{module.member_name(id, index), offset, data_type(module, type[index])};
        // Under its relaxed rules, glslang leaves a member named "/*name*/" in place of a sampler.
        if (!member.type || member.name.starts_with('/')) return nullptr;
        offset += member.type->size;
        members.push_back(std::move(member));
    }
    return struct_type(std::move(members), 0, module.name(id));
}

/// Returns the OpTypeFunction of each function with this name, in the order of the source.
std::vector<const spirv::Instruction*> signatures_of(const spirv::Module& module,
                                                     std::string_view name) {
    std::vector<const spirv::Instruction*> signatures;
    for (const spirv::Instruction& it : module.code) {
        // glslang names a function with its parameters, as in "add(f1;f1;".
        if (it.op == OpFunction && module.name(it.result).starts_with(text::cat(name, "(")))
            signatures.push_back(&module[it[1]]);
    }
    return signatures;
}

Direction direction_of(const Code& code, const Declaration& parameter) {
    const auto has = [&](std::string_view word) {
        return code.find(parameter.qualifiers, word).has_value();
    };
    if (has("inout") || (has("in") && has("out"))) return Direction::inout;
    return has("out") ? Direction::out : Direction::in;
}

std::string unsupported(std::string_view what, std::string_view spelling) {
    return text::cat(what, " has the type ", spelling,
                     ", but only scalars, vectors, matrices, arrays and structs of them can be "
                     "passed. Write a function that takes it from a global variable, which 'bind' "
                     "can set.");
}

/// Returns whether a length of an array is an unnamed expression of specialization constants.
/// glslang matches those by their addresses in memory, so a call would compile only by chance.
/// `expressions` has the ids of all such expressions, named or not.
bool has_unnamed_length(const spirv::Module& module, const std::set<spirv::Id>& expressions,
                        spirv::Id type, std::string_view spelling) {
    const Code code(spelling);
    for (std::size_t at = 0; at < code.size(); at = code.after(at)) {
        if (code[at] != "[") continue;
        if (expressions.contains(module[type][1]) && code[at + 2] != "]") return true;
        type = module[type][0];
    }
    return false;
}

FunctionDeclaration describe(const Code& code, const Declaration& function,
                             const spirv::Module& module, const std::set<spirv::Id>& expressions,
                             const spirv::Instruction& signature) {
    FunctionDeclaration result{
        .callee = std::string(function_name(code, function)),
        .text = code.text({function.type.begin, function.parameters.value_or(Range{}).end + 1})};
    for (const Declaration& it : code.parameters_of(function)) {
        const std::size_t index = result.parameters.size();
        FunctionParameter parameter{.name = it.names.empty() ? text::cat("argument", index)
                                                             : std::string(code[it.names[0].name]),
                                    .direction = direction_of(code, it),
                                    .type = {},
                                    .spelling = spelling_of(code, it)};
        // All but `const` parameters are pointers to the caller's copy.
        const spirv::Instruction& type = module[signature[index + 1]];
        const bool is_copy = type.op == OpTypePointer && !spirv::is_device_address(type);
        const spirv::Id value = is_copy ? type[1] : type.result;
        if (code[it.type.begin] != "atomic_uint") parameter.type = data_type(module, value);
        if (!parameter.type) {
            result.unsupported =
                unsupported(text::cat("The parameter '", parameter.name, "'"), parameter.spelling);
            return result;
        }
        if (has_unnamed_length(module, expressions, value, parameter.spelling)) {
            result.unsupported = text::cat(
                "'", parameter.name,
                "' needs a named length, since its length depends on a specialization constant. "
                "Write `const int count = 2 * n;`, and declare it with `[count]`.");
            return result;
        }
        result.parameters.push_back(std::move(parameter));
    }
    if (module[signature[0]].op != OpTypeVoid) {
        const FunctionParameter& returned =
            result.result.emplace(FunctionParameter{.name = {},
                                                    .direction = Direction::out,
                                                    .type = data_type(module, signature[0]),
                                                    .spelling = spelling_of(code, function)});
        if (!returned.type) {
            result.unsupported = text::cat("The result has the type ", returned.spelling,
                                           ", but only scalars, vectors, matrices, arrays and "
                                           "structs of them can be returned.");
        }
    }
    return result;
}

/// Removes what only a vertex or a fragment shader can have: its inputs and outputs, and the
/// functions that neither the wrapper nor an initializer may call.
void remove_stage(Code& code, const std::vector<Declaration>& declarations, const Code& wrapper) {
    std::multimap<std::string_view, const Declaration*> uncalled;
    std::vector<Range> pending;
    for (const Declaration& it : declarations) {
        const auto has = [&](std::string_view word) { return code.find(it.whole, word); };
        if (it.parameters) {
            uncalled.emplace(function_name(code, it), &it);
        } else if (has("in") || has("out") || has("attribute") || has("varying") ||
                   has("invariant")) {
            code.replace(it.whole, "");
        } else {
            pending.push_back(it.whole);
        }
    }
    const auto call = [&](std::string_view name) {
        if (name == "main") return;
        while (const auto function = uncalled.extract(name))
            pending.push_back(function.mapped()->body);
    };
    for (std::size_t at = 0; at < wrapper.size(); ++at) {
        if (wrapper[at + 1] == "(") call(wrapper[at]);
    }
    while (!pending.empty()) {
        const Range range = pending.back();
        pending.pop_back();
        for (std::size_t at = range.begin; at < range.end; ++at) {
            if (code[at + 1] == "(") call(code[at]);
        }
    }
    for (const auto& [name, function] : uncalled) code.replace(function->whole, "");
}

}  // namespace

bool defines_main(const Code& code) {
    return std::ranges::any_of(code.declarations(), [&](const Declaration& it) {
        return function_name(code, it) == "main" && !it.body.empty();
    });
}

bool has_workgroup_size(const Code& code) {
    for (std::size_t at = 0; at < code.size(); ++at) {
        if (code[at] != "layout") continue;
        for (const Range item : code.items({at + 2, code.after(at + 1) - 1})) {
            if (text::lower(code[item.begin]).starts_with("local_size_")) return true;
        }
    }
    return false;
}

Overloads find_functions(std::string_view text, std::string_view name,
                         const std::function<spirv::Module(const std::string&)>& compile,
                         const std::function<void(spirv::Module&)>& specialize) {
    const Code code(text);
    std::vector<Declaration> definitions;
    std::set<std::string> others;
    for (Declaration& it : code.declarations()) {
        const std::string_view own = function_name(code, it);
        if (it.body.empty() || own == "main") continue;
        if (own == name)
            definitions.push_back(std::move(it));
        else
            others.emplace(own);
    }
    if (definitions.empty()) return {.other_names = {others.begin(), others.end()}};

    spirv::Module module = compile(outline_of(code));
    std::set<spirv::Id> expressions;
    for (const spirv::Instruction& it : module.globals) {
        if (it.op == OpSpecConstantOp) expressions.insert(it.result);
    }
    specialize(module);
    const auto signatures = signatures_of(module, name);
    Overloads overloads;
    for (std::size_t index = 0; index < definitions.size(); ++index) {
        overloads.declarations.push_back(
            describe(code, definitions[index], module, expressions, *signatures.at(index)));
    }
    return overloads;
}

std::string with_wrapper(std::string_view text, Stage stage, std::string_view wrapper) {
    Code code(text);
    const std::vector<Declaration> declarations = code.declarations();
    for (const Declaration& it : declarations) {
        if (function_name(code, it) == "main") code.replace(it.whole, "");
    }
    if (stage != Stage::compute) remove_stage(code, declarations, Code(wrapper));
    // The defaults that the shader has set must not reach the wrapper's declarations.
    return text::cat(code.edited(),
                     "\nprecision highp float; precision highp int;"
                     "\nlayout(column_major) uniform; layout(column_major) buffer;\n",
                     has_workgroup_size(code)
                         ? ""
                         : text::cat("layout(local_size_x = ", wrapper_workgroup_size, ") in;"),
                     wrapper, "\n");
}

}  // namespace pumice::compile::glsl
