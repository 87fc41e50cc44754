#include "compile/glsl/shadertoy.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "compile/glsl/opengl.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

struct Input {
    std::string_view type, name, length{};
};

constexpr auto inputs = std::to_array<Input>({{"vec3", "iResolution"},
                                              {"float", "iTime"},
                                              {"float", "iTimeDelta"},
                                              {"float", "iFrameRate"},
                                              {"int", "iFrame"},
                                              {"float", "iSampleRate"},
                                              {"vec4", "iMouse"},
                                              {"vec4", "iDate"},
                                              {"vec3", "iChannelResolution", "[4]"},
                                              {"float", "iChannelTime", "[4]"}});
constexpr auto channels =
    std::to_array<std::string_view>({"iChannel0", "iChannel1", "iChannel2", "iChannel3"});

/// The built-in functions of GLSL ES 3.00. A shader may give any other name to a function of its
/// own, even one that GLSL 4.60 or an extension has taken, such as `fma` or `min3`.
constexpr std::string_view es_functions =
    " radians degrees sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh pow exp log exp2"
    " log2 sqrt inversesqrt abs sign floor trunc round roundEven ceil fract mod modf min max clamp"
    " mix step smoothstep isnan isinf floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat"
    " packSnorm2x16 unpackSnorm2x16 packUnorm2x16 unpackUnorm2x16 packHalf2x16 unpackHalf2x16"
    " length distance dot cross normalize faceforward reflect refract matrixCompMult outerProduct"
    " transpose determinant inverse lessThan lessThanEqual greaterThan greaterThanEqual equal"
    " notEqual any all not textureSize texture textureProj textureLod textureOffset texelFetch"
    " texelFetchOffset textureProjOffset textureLodOffset textureProjLod textureProjLodOffset"
    " textureGrad textureGradOffset textureProjGrad textureProjGradOffset dFdx dFdy fwidth ";

bool has_void_function(const Code& code, std::string_view name) {
    for (std::size_t at = 0; at < code.size(); ++at) {
        if (code[at] == "void" && code[at + 1] == name && code[at + 2] == "(") return true;
    }
    return false;
}

/// Returns the declarations of the inputs that the shader does not declare itself, on one line.
std::string missing_inputs(const Code& code, const std::vector<Declaration>& declarations) {
    std::set<std::string_view> declared;
    for (const Declaration& it : declarations) {
        for (const Declarator& name : it.names) declared.insert(code[name.name]);
        if (!it.names.empty() || !code.find(it.qualifiers, "uniform")) continue;
        // The members of a block with no instance name are global names too.
        for (std::size_t at = it.type.begin; at < it.type.end; ++at) declared.insert(code[at]);
    }
    std::string members, text;
    for (const Input& it : inputs) {
        if (!declared.contains(it.name))
            members += text::cat(it.type, " ", it.name, it.length, ";");
    }
    if (!members.empty()) text = text::cat("uniform ", block_prefix, "Shadertoy {", members, "};");
    for (const std::string_view name : channels) {
        if (!declared.contains(name)) text += text::cat("uniform sampler2D ", name, ";");
    }
    return text;
}

/// Gives the shader's functions names that no built-in function has.
void rename_functions(Code& code, const std::vector<Declaration>& declarations) {
    std::set<std::string_view> names;
    for (const Declaration& it : declarations) {
        const std::string_view name = it.parameters ? code[it.names[0].name] : "";
        if (!name.empty() && es_functions.find(text::cat(" ", name, " ")) == std::string_view::npos)
            names.insert(name);
    }
    for (std::size_t at = 0; at < code.size(); ++at) {
        if (code[at + 1] == "(" && names.contains(code[at])) code.prepend(at, name_prefix);
    }
}

std::size_t after_lengths(const Code& code, std::size_t at) {
    while (code[at] == "[") at = code.after(at);
    return at;
}

// A variable that is declared in a loop must become zero on each turn, and an `out` parameter at
// each call. No expression gives the zero of any type, so each gets a twin of its own type, which
// is never written, and which `finish_shadertoy_module` makes zero.

/// If the statement at `at` is a declaration, turns each `x` with no initializer into `t, x = t`.
void initialize_locals(Code& code, std::size_t at, std::size_t end) {
    static const std::set<std::string_view> qualifiers{"lowp", "mediump", "highp"};
    static const std::set<std::string_view> others{"return", "else",      "do",    "case",
                                                   "const",  "precision", "struct"};
    if (qualifiers.contains(code[at])) ++at;
    const std::size_t first = after_lengths(code, at + 1);
    if (!code.is_identifier(at) || others.contains(code[at]) || !code.is_identifier(first)) return;
    for (const Range item : code.items({first, code.find({first, end}, ";").value_or(first)})) {
        if (!code.is_identifier(item.begin) || after_lengths(code, item.begin + 1) != item.end)
            continue;
        code.prepend(item.begin, text::cat(block_prefix, code.text(item), ", "));
        code.append(item.end - 1, text::cat(" = ", block_prefix, code[item.begin]));
    }
}

void initialize_variables(Code& code, const Declaration& function) {
    const Range body = function.body;
    for (const Declaration& it : code.parameters_of(function)) {
        if (it.names.empty() || !code.find(it.qualifiers, "out")) continue;
        const std::string_view name = code[it.names[0].name];
        code.append(body.begin, text::cat(code.text({it.type.begin, it.lengths.end}), " ",
                                          block_prefix, name, code.text(it.names[0].lengths), "; ",
                                          name, " = ", block_prefix, name, ";"));
    }
    for (std::size_t at = body.begin; at < body.end; ++at) {
        const std::string_view token = code[at];
        if (token == "struct") {
            at = code.after(code.find({at, body.end}, "{").value_or(at)) - 1;
        } else if (token == "{" || token == "}" || token == ";" || token == ":" ||
                   (token == "(" && code[at - 1] == "for")) {
            initialize_locals(code, at + 1, body.end);
        }
    }
}

}  // namespace

bool is_shadertoy(const Code& code) {
    return has_void_function(code, "mainImage") && !has_void_function(code, "main");
}

std::string from_shadertoy(std::string_view text) {
    Code code(text);
    const std::vector<Declaration> declarations = code.declarations();
    rename_functions(code, declarations);
    for (const Declaration& it : declarations) {
        if (!it.body.empty()) initialize_variables(code, it);
    }
    // On the last line, so that an unclosed brace is reported there.
    code.append(code.size() - 1, text::cat(" void main() { ", name_prefix,
                                           "mainImage(gl_FragColor, gl_FragCoord.xy); }"));
    std::string result = code.edited();
    // The #version is followed by a #line.
    return result.insert(result.find('\n'), "\nprecision highp float; precision highp int; " +
                                                missing_inputs(code, declarations));
}

std::string with_shadertoy_advice(std::string errors) {
    if (errors.find("no matching overloaded function") != std::string::npos &&
        errors.find("iChannel") != std::string::npos) {
        errors +=
            "\nA channel is a sampler2D. For a cube map or a volume, declare it, as in 'uniform "
            "samplerCube iChannel0;', and bind one.";
    }
    return errors;
}

void finish_shadertoy_module(spirv::Module& module) {
    const auto initialize = [&](spirv::Instruction& it, spv::StorageClass storage) {
        if (it.op != spv::Op::OpVariable || it.operands != spirv::Words{spirv::word(storage)})
            return spirv::Id{0};
        it.operands.push_back(
            module.constant(spv::Op::OpConstantNull, module.pointee(it.result).result));
        return it.result;
    };
    for (spirv::Instruction& it : module.code) initialize(it, spv::StorageClass::Function);
    std::vector<spirv::Id> globals;
    for (spirv::Instruction& it : module.globals) {
        if (const spirv::Id id = initialize(it, spv::StorageClass::Private)) globals.push_back(id);
    }
    // A variable must follow its initializer.
    for (const spirv::Id id : globals) module.move_global(id, module.globals.end());

    spirv::Instruction& entry = module.entry_points.front();
    const spirv::Words name = spirv::string_words("mainImage");
    const auto start = entry.operands.begin() + 2;
    entry.operands.insert(
        entry.operands.erase(start, start + std::ssize(spirv::string_words(entry.string(2)))),
        name.begin(), name.end());
}

}  // namespace pumice::compile::glsl
