#include "compile/unit.hpp"

#include <algorithm>
#include <array>

#include "compile/cached_unit.hpp"
#include "compile/languages.hpp"
#include "compile/wgsl/modules.hpp"
#include "compile/wgsl/saved_layout.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "spirv/ir/validation.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

constexpr auto language_names =
    std::to_array<std::string_view>({"wgsl", "glsl", "slang", "hlsl", "spirv"});

}  // namespace

std::string_view name_of(Language language) {
    return language_names.at(static_cast<std::size_t>(language));
}

Language language_named(std::string_view name) {
    const std::string lower = text::lower(name);
    if (lower == "wesl") return Language::wgsl;
    const auto found = std::ranges::find(language_names, lower == "spir-v" ? "spirv" : lower);
    if (found != language_names.end()) return static_cast<Language>(found - language_names.begin());
    const std::vector<std::string> names(language_names.begin(), language_names.end());
    throw Error(text::cat("There is no shader language named '", name, "'.",
                          text::suggestion(lower, names), " The languages are: ", text::join(names),
                          "."));
}

namespace compile {
namespace {

std::optional<Language> language_of_file(const std::filesystem::path& path) {
    const std::string extension = extension_of(path);
    if (extension == ".wgsl" || extension == ".wesl") return Language::wgsl;
    if (extension == ".slang") return Language::slang;
    if (extension == ".hlsl" || extension == ".compute") return Language::hlsl;
    if (extension == ".spv") return Language::spirv;
    if (extension == ".glsl" || extension == ".comp" || extension == ".vert" ||
        extension == ".frag") {
        return Language::glsl;
    }
    return {};
}

/// Returns whether code without comments defines a function as C does, and nothing as WGSL does.
bool has_only_c_functions(std::string_view code) {
    const std::vector<std::string> words = text::split(code, " \t\r\n;{}");
    if (code.find('@') != std::string_view::npos || std::ranges::count(words, "fn") != 0)
        return false;
    return code.find('(') < code.rfind('{') && code.find('{') != std::string_view::npos;
}

/// Guesses the language of source that has no file extension. The fallback is WGSL.
Language language_of_text(std::string_view source) {
    if (spirv::is_module(source)) return Language::spirv;
    std::string code = without_comments(source);
    std::erase_if(code,
                  [](char it) { return it == ' ' || it == '\t' || it == '\r' || it == '\n'; });
    const auto has = [&](std::string_view mark) { return code.find(mark) != std::string::npos; };
    if (has("#version")) return Language::glsl;
    // Look for WGSL first, since an index such as `a[shader(i)]` resembles a Slang attribute.
    if (has("@compute") || has("@vertex") || has("@fragment")) return Language::wgsl;
    if (has("[numthreads(") || has("[NumThreads(") || has("[shader(")) return Language::slang;
    if (has("voidmainImage(") && has("vec4")) return Language::glsl;
    // A `main` with no attribute is GLSL that lacks its #version, which `check_is_wgsl` reports.
    if (!has("voidmain(") && has_only_c_functions(without_comments(source))) return Language::slang;
    return Language::wgsl;
}

/// Catches two common mistakes that would otherwise get confusing WGSL syntax errors: a file name
/// passed as source, and GLSL with no #version.
void check_is_wgsl(const Source& source) {
    const std::string& text = source.text;
    if (text.find_first_of("\n;{") == std::string::npos && !text.starts_with("//") &&
        language_of_file(text)) {
        throw CompileError(source.describe(
            {.message = text::cat("'", text, "' is a file's name, not source. Use Shader.load")}));
    }
    if (without_comments(text).find("void main(") != std::string::npos) {
        throw CompileError(source.describe(
            {.message = "this is not WGSL. Start GLSL with '#version 450', or give the language"}));
    }
}

/// Compiles source that was taken for Slang. If that fails and it has GLSL's words, the error says
/// so.
std::shared_ptr<const Unit> compile_guessed_slang(const Source& source) {
    try {
        return compile_cached(source);
    } catch (const CompileError& error) {
        constexpr auto glsl_words = std::to_array<std::string_view>(
            {"vec2", "vec3", "vec4", "ivec2", "ivec3", "ivec4", "uvec2", "uvec3", "uvec4", "dvec2",
             "dvec3", "dvec4", "mat2", "mat3", "mat4", "layout", "mix", "fract", "mod"});
        const auto words = text::split(without_comments(source.text), " \t\n()[]{},;=+-*/");
        if (std::ranges::find_first_of(words, glsl_words) == words.end()) throw;
        throw CompileError(text::cat(error.what(),
                                     "\nThis source was compiled as Slang. If it is GLSL, start it "
                                     "with '#version 450', or give the language."));
    }
}

/// Makes HLSL pack its buffers as Direct3D does, unless an argument chooses another layout. The
/// choice is stored as an argument, so that a saved shader keeps the layout that the Buffers saved
/// with it have: one that was saved without the argument has Slang's own layout.
void choose_hlsl_layout(std::vector<std::string>& arguments) {
    const auto is_other_layout = [](const std::string& it) {
        return (it.starts_with("-fvk-use-") || it.starts_with("-force-glsl-")) &&
               it.ends_with("-layout") && it != "-fvk-use-dx-layout";
    };
    if (std::ranges::none_of(arguments, is_other_layout))
        arguments.emplace_back(direct3d_packing_argument);
}

std::shared_ptr<const Unit> compile(std::string_view bytes, const std::filesystem::path& path,
                                    const ShaderOptions& options) {
    Source source{.name = options.name, .path = path, .text = {}, .options = options};
    const std::optional<Language> known =
        options.language ? options.language : language_of_file(path);
    source.language = known ? *known : language_of_text(bytes);
    if (source.name.empty()) {
        source.name = path.empty() ? text::cat("<", name_of(source.language), ">") : path.string();
    }

    const bool binary = source.language == Language::spirv;
    const std::uint64_t limit = binary ? spirv::max_module_bytes : max_source_bytes;
    if (bytes.size() > limit) {
        throw LimitError(text::cat(source.name, " is ", text::byte_count(bytes.size()),
                                   ", but the limit for a shader is ", text::byte_count(limit),
                                   "."));
    }
    if (!binary && bytes.find('\0') != std::string_view::npos) {
        throw CompileError(source.describe(
            {.message = spirv::is_module(bytes)
                            ? "this is SPIR-V, and not text. Give it the extension .spv"
                            : "this is not UTF-8 text: it has zero bytes. Save it as UTF-8"}));
    }
    if (binary && !options.defines.empty()) {
        throw CompileError(
            source.describe({.message = text::cat(
                                 "'", options.defines.begin()->first,
                                 "' cannot be defined, since SPIR-V has no preprocessor. Declare "
                                 "a specialization constant, and give its value in 'constants'")}));
    }
    source.text = binary ? std::string(bytes) : normalized_text(bytes);
    if (!known && source.language == Language::wgsl) check_is_wgsl(source);
    if (!known && source.language == Language::slang) return compile_guessed_slang(source);
    if (source.language == Language::hlsl) choose_hlsl_layout(source.options.slang.arguments);
    if (source.language == Language::wgsl) {
        source.options.slang.arguments = {wgsl::webgpu_layout_argument};
        wgsl::record_folders(source);
    }
    return compile_cached(std::move(source));
}

}  // namespace

std::shared_ptr<const Unit> compile_uncached(Source source) {
    for (const auto& [name, text] : source.options.includes) {
        source.files->provide(source.path.parent_path() / name, text);
    }
    switch (source.language) {
        case Language::wgsl:
            return compile_wgsl(std::move(source));
        case Language::glsl:
            return compile_glsl(std::move(source));
        case Language::spirv:
            return compile_spirv(std::move(source));
        case Language::slang:
        case Language::hlsl:
            break;
    }
    return compile_slang(std::move(source));
}

std::shared_ptr<const Unit> from_source(std::string_view source, const ShaderOptions& options) {
    return compile(source, {}, options);
}

std::shared_ptr<const Unit> from_file(const std::filesystem::path& path,
                                      const ShaderOptions& options) {
    const bool binary = language_of_file(path).value_or(Language::spirv) == Language::spirv;
    return compile(read_file(path, binary ? spirv::max_module_bytes : max_source_bytes), path,
                   options);
}

std::shared_ptr<const Unit> with_wrapper(const Unit& unit, std::string wrapper) {
    Source source = unit.source();
    source.files = std::make_shared<Files>(source.files->contents());
    source.wrapper = std::move(wrapper);
    return compile_cached(std::move(source));
}

Overloads Unit::functions(const FunctionQuery& query) const {
    throw BindingError(text::cat("Cannot call '", query.name, "' of ", name(),
                                 ": functions are called from source, not from SPIR-V.\n  Load "
                                 "the WGSL, GLSL, Slang or HLSL that it was compiled from."));
}

}  // namespace compile
}  // namespace pumice
