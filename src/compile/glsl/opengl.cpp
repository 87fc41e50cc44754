#include "compile/glsl/opengl.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>

#include "compile/glsl/atomic_counters.hpp"
#include "compile/glsl/code.hpp"
#include "compile/glsl/loose_uniforms.hpp"
#include "compile/glsl/scan.hpp"
#include "compile/glsl/subroutines.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

/// Removes the first of `prefixes` that `word` starts with, and returns whether there was one.
bool take_prefix(std::string_view& word, std::initializer_list<std::string_view> prefixes) {
    for (const std::string_view prefix : prefixes) {
        if (!word.starts_with(prefix)) continue;
        word.remove_prefix(prefix.size());
        return true;
    }
    return false;
}

/// Returns whether a word is a keyword of Vulkan's GLSL 4.60, but a free name in some version of
/// OpenGL's.
bool is_newer_keyword(std::string_view word) {
    if (is_one_of(word, {"sampler", "samplerShadow", "buffer", "shared", "sample", "patch",
                         "precise", "coherent", "restrict", "readonly", "writeonly", "resource",
                         "smooth", "flat"})) {
        return true;
    }
    take_prefix(word, {"i", "u"});
    return is_one_of(word, {"subpassInput", "subpassInputMS", "attachmentEXT"}) ||
           (take_prefix(word, {"texture"}) &&
            is_one_of(word, {"1D", "2D", "3D", "Cube", "1DArray", "2DArray", "CubeArray", "2DRect",
                             "Buffer", "2DMS", "2DMSArray"}));
}

/// Returns today's name for a function of GLSL 1.10 such as `texture2DLod`, or else nothing.
std::optional<std::string> modern_texture_function(std::string_view word) {
    if (!take_prefix(word, {"texture"}) || !take_prefix(word, {"1D", "2D", "3D", "Cube"}))
        return {};
    take_prefix(word, {"Array"});
    if (word.ends_with("EXT") || word.ends_with("ARB")) word.remove_suffix(3);
    if (!is_one_of(word, {"", "Proj", "Lod", "ProjLod", "Grad", "ProjGrad"})) return {};
    return text::cat("texture", word);
}

/// Returns whether the word at `at` follows a type, and so is being declared.
bool is_declared_at(const Code& code, std::size_t at) {
    if (code[at - 1] == "struct") return true;
    if (code.is_identifier(at + 1)) return false;
    if (code[at + 1] == "{") return true;
    // In a list of declarators, `float a, sampler;`, it is told from an unnamed parameter.
    if (code[at - 1] == ",") {
        std::size_t next = at + 1;
        while (code[next] == "[") next = code.after(next);
        return is_one_of(code[next], {";", "="}) || (code[next] == "," && code[at - 3] != "(");
    }
    return (code.is_identifier(at - 1) || code[at - 1] == "]") &&
           !is_one_of(code[at - 1], {"uniform", "const", "in", "return", "highp", "mediump", "lowp",
                                     "readonly", "writeonly", "coherent", "restrict", "volatile"});
}

/// Calls `visit` with the position of each identifier, except for the names of layout qualifiers.
template <class Visit>
void for_each_word(const Code& code, const Visit& visit) {
    for (std::size_t at = 0, layout_end = 0; at < code.size(); ++at) {
        if (code[at] == "layout") layout_end = code.after(at + 1);
        const bool is_qualifier = at < layout_end && is_one_of(code[at - 1], {"(", ","});
        if (code.is_identifier(at) && !is_qualifier) visit(at);
    }
}

/// Renames what the shader declares with a name that Vulkan has taken, and calls the old texture
/// functions by their new names.
void rename_keywords(Code& code) {
    std::set<std::string_view> declared, types, functions;
    bool calls_old_function = false;
    for_each_word(code, [&](std::size_t at) {
        const std::string_view word = code[at];
        const bool is_old_function = modern_texture_function(word).has_value();
        calls_old_function = calls_old_function || (is_old_function && code[at + 1] == "(");
        // A variable named `texture` would hide the function that replaces `texture2D`.
        if ((is_newer_keyword(word) || is_old_function || word == "texture") &&
            is_declared_at(code, at)) {
            declared.insert(word);
            if (code[at - 1] == "struct") types.insert(word);
            if (code[at - 1] == "struct" || code[at + 1] == "(") functions.insert(word);
        }
    });
    if (!calls_old_function) declared.erase("texture");
    for_each_word(code, [&](std::size_t at) {
        const std::string_view word = code[at];
        if (code[at + 1] == "(" && !functions.contains(word)) {
            if (const auto function = modern_texture_function(word)) code.replace(at, *function);
        } else if (declared.contains(word)) {
            const bool is_keyword = code.is_identifier(at + 1) && !types.contains(word);
            if (!is_keyword) code.replace(at, text::cat(name_prefix, word));
        }
    });
}

/// Replaces the built-in names and the qualifiers that Vulkan spells otherwise.
void rename_builtins(Code& code, Stage stage) {
    const std::map<std::string_view, std::string_view> names{
        {"gl_VertexID", "gl_VertexIndex"},
        {"gl_InstanceID", "gl_InstanceIndex"},
        {"gl_InstanceIDARB", "gl_InstanceIndex"},
        {"gl_FragColor", "pumice_color"},
        {"memoryBarrierAtomicCounter", "memoryBarrierBuffer"},
        {"attribute", "in"},
        {"varying", stage == Stage::vertex ? "out" : "in"},
        {"image2DRect", "image2D"},
        {"iimage2DRect", "iimage2D"},
        {"uimage2DRect", "uimage2D"},
        {"gl_LocalGroupSizeARB", "gl_WorkGroupSize"},
        {"local_size_variable", "local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2"}};
    for (std::size_t at = 0; at < code.size(); ++at) {
        const auto found = names.find(code[at]);
        if (found != names.end()) code.replace(at, std::string(found->second));
    }
    if (stage != Stage::fragment || !code.has("gl_FragColor")) return;
    const std::vector<Declaration> declarations = code.declarations();
    const auto first = std::ranges::find_if(
        declarations, [](const Declaration& it) { return it.parameters.has_value(); });
    if (first != declarations.end())
        code.prepend(first->whole.begin, "layout(location = 0) out highp vec4 pumice_color; ");
}

}  // namespace

std::string with_original_names(std::string text) {
    text::replace_all(text, block_prefix, "");
    text::replace_all(text, name_prefix, "");
    return text;
}

std::optional<std::string> with_vulkan_extensions(std::string_view text) {
    static const std::map<std::string_view, std::string_view> equivalents{
        {"GL_ARB_arrays_of_arrays", ""},
        {"GL_ARB_compute_variable_group_size", ""},
        {"GL_ARB_ES3_1_compatibility", ""},
        {"GL_ARB_shader_precision", ""},
        {"GL_ARB_shader_subroutine", ""},
        {"GL_ARB_texture_buffer_object", ""},
        {"GL_ARB_texture_query_levels", ""},
        {"GL_EXT_gpu_shader4", ""},
        {"GL_EXT_shader_image_load_store", ""},
        {"GL_NV_shader_atomic_float", "GL_EXT_shader_atomic_float"},
        {"GL_NV_shader_atomic_float64", "GL_EXT_shader_atomic_float"}};
    std::string result;
    std::size_t copied = 0;
    for (std::size_t at = text.find('#'); at < text.size(); at = text.find('#', at + 1)) {
        const std::size_t end = std::min(text.find_first_of("#\n", at + 1), text.size());
        std::string_view rest = text.substr(at + 1, end - at - 1);
        if (take_token(rest) != "extension") continue;
        const auto found = equivalents.find(take_token(rest));
        if (found == equivalents.end() || take_token(rest) != ":") continue;
        const std::string_view behaviour = take_token(rest);
        result.append(text.substr(copied, at - copied));
        if (!found->second.empty())
            result += text::cat("#extension ", found->second, ":", behaviour);
        copied = end - rest.size();
    }
    if (copied == 0) return {};
    return result.append(text.substr(copied));
}

VulkanText for_vulkan(std::string text, Stage stage) {
    bool changed = false;
    const auto apply = [&](const auto& pass) {
        Code code(text);
        pass(code);
        if (!code.is_edited()) return;
        text = code.edited();
        changed = true;
    };
    apply(rename_keywords);
    apply([&](Code& code) { rename_builtins(code, stage); });
    apply(rewrite_subroutines);
    apply(rewrite_atomic_counters);
    apply(rewrite_loose_uniforms);
    return {std::move(text), changed};
}

void finish_opengl_module(spirv::Module& module) {
    using enum spv::Op;
    for (spirv::Instruction& it : module.debug) {
        if (it.op != OpName && it.op != OpMemberName) continue;
        const std::size_t start = it.op == OpName ? 1 : 2;
        const spirv::Words name = spirv::string_words(with_original_names(it.string(start)));
        it.operands.resize(start);
        it.operands.insert(it.operands.end(), name.begin(), name.end());
    }
    module.erase_if(module.annotations, [](const spirv::Instruction& it) {
        return (it.op == OpDecorate || it.op == OpMemberDecorate) &&
               it[it.op == OpDecorate ? 1 : 2] == spirv::word(spv::Decoration::RelaxedPrecision);
    });
}

}  // namespace pumice::compile::glsl
