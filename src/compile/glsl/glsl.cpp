// The GLSL front end. A Vulkan shader goes to glslang as it stands. Any other source is
// preprocessed, rewritten as a Vulkan shader of GLSL 4.60, and then compiled:
//
// - one that is written for OpenGL (opengl.hpp);
// - one that is written for Shadertoy (shadertoy.hpp);
// - any other that has no `main`, which gets an empty one, so that its resources can be reflected;
// - one that has a wrapper, or whose functions are to be listed (functions.hpp).

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>

#include "compile/glsl/compiler.hpp"
#include "compile/glsl/functions.hpp"
#include "compile/glsl/loose_uniforms.hpp"
#include "compile/glsl/opengl.hpp"
#include "compile/glsl/scan.hpp"
#include "compile/glsl/shadertoy.hpp"
#include "compile/languages.hpp"
#include "compile/large_stack.hpp"
#include "compile/module_unit.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/passes/glslang/array_lengths.hpp"
#include "spirv/passes/glslang/image_parameters.hpp"
#include "spirv/passes/glslang/newer_extensions.hpp"
#include "spirv/passes/glslang/stored_booleans.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using glsl::Compiler;
using glsl::Outcome;

Stage stage_of_extension(const Source& source) {
    std::filesystem::path path =
        text::lower(source.path.empty() ? source.name : source.path.string());
    if (path.extension() == ".glsl") path = path.stem();
    if (path.extension() == ".vert") return Stage::vertex;
    return path.extension() == ".frag" ? Stage::fragment : Stage::compute;
}

/// Chooses the stage from a `#pragma shader_stage` that no #if leaves out, or else from the file's
/// extension. The default is compute.
Stage stage_of(const Source& source) {
    const Stage fallback = stage_of_extension(source);
    std::set<std::string> stages = glsl::stage_pragmas(source.text);
    if (stages.empty()) return fallback;
    const Outcome expanded = Compiler(source, fallback).preprocess();
    // The parser should report an error for the intended stage.
    if (expanded.errors.empty())
        stages = glsl::stage_pragmas(expanded.text);
    else
        stages.erase(std::next(stages.begin()), stages.end());
    if (stages.empty()) return fallback;
    if (stages.size() > 1) {
        throw CompileError(source.describe(
            {.message =
                 "'#pragma shader_stage' names several stages. Choose among them with #if"}));
    }
    const std::string& stage = *stages.begin();
    if (stage == "compute") return Stage::compute;
    if (stage == "vertex") return Stage::vertex;
    if (stage == "fragment") return Stage::fragment;
    throw CompileError(source.describe({.message = text::cat("pumice runs no '", stage,
                                                             "' shaders. The stages are compute, "
                                                             "vertex and fragment")}));
}

/// Gives each resource that has no `binding` the lowest free one in its set, in declaration order.
/// glslang has left them all at 0, because its automatic numbering is off: that skips resources
/// that it considers unused, even when the generated code uses them.
void number_bindings(spirv::Module& module, const glsl::Resources& declared) {
    using spv::Decoration;
    const auto set_of = [&](spirv::Id variable) {
        return module.decoration(variable, Decoration::DescriptorSet).value_or(0);
    };
    std::set<std::pair<std::uint32_t, std::uint32_t>> taken;
    std::multimap<std::size_t, spirv::Instruction*> unbound;
    for (spirv::Instruction& it : module.annotations) {
        if (it.op != spv::Op::OpDecorate || it[1] != spirv::word(Decoration::Binding)) continue;
        const spirv::Id variable = it[0];
        const spirv::Instruction& type = spirv::element_type_of(module, variable);
        const auto found =
            declared.find({module[variable][0] == spirv::word(spv::StorageClass::StorageBuffer),
                           module.name(type.op == spv::Op::OpTypeStruct ? type.result : variable)});
        const glsl::Resource resource =
            found != declared.end() ? found->second : glsl::Resource{.position = declared.size()};
        if (resource.has_binding || it[2] != 0) {
            taken.emplace(set_of(variable), it[2]);
        } else {
            unbound.emplace(resource.position, &it);
        }
    }
    std::map<std::uint32_t, std::uint32_t> next;
    for (const auto& [position, decoration] : unbound) {
        const std::uint32_t set = set_of((*decoration)[0]);
        while (!taken.emplace(set, next[set]).second) ++next[set];
        decoration->operands[2] = next[set];
    }
}

/// A compiled source.
struct Output {
    spirv::Words words;
    spirv::BooleanMembers booleans;
    std::string warnings;
    bool has_main = true;
};

/// One translation of a Source to SPIR-V.
class Translation {
public:
    Translation(const Source& source, glsl::CompileOptions options)
        : source_(&source),
          options_(options),
          stage_(stage_of(source)),
          compiler_(source, stage_) {}

    /// Compiles the shader with its own `main`, if it has one.
    Output shader() {
        // With an older version, glslang fails on its own built-in functions, and prints them all.
        constexpr std::uint32_t oldest_for_vulkan = 310;
        const glsl::Version version = glsl::version_of(source_->text);
        const bool is_old = version.line != 0 && version.number < oldest_for_vulkan;
        Outcome direct;
        if (!is_old && !version.is_compatibility) {
            direct = compiler_.compile(options_);
            if (direct.errors.empty()) {
                if (auto output = finish(direct, compiler_.preprocess().text, false))
                    return std::move(*output);
            }
        }

        const bool is_for_version =
            is_old || version.is_compatibility || direct.logged("#version: compute");
        const Outcome expanded = compiler_.preprocess();
        if (is_shadertoy(expanded)) return shadertoy();
        const bool is_for_opengl = is_for_version || direct.errors.empty() ||
                                   direct.needs_opengl() || compiler_.has_opengl_extensions();
        if (!expanded.errors.empty())
            throw CompileError(is_for_opengl ? expanded.errors : direct.errors);
        const glsl::Code code(expanded.text);
        const bool has_main = glsl::defines_main(code);
        // An old shader that shows no sign of being a compute shader is most likely not one.
        if (is_for_version && version.number < oldest_for_compute && has_main &&
            stage_ == Stage::compute && !glsl::has_workgroup_size(code) &&
            expanded.text.find("GL_ARB_compute_shader") == std::string::npos) {
            throw CompileError(!direct.errors.empty() ? direct.errors : too_old(version));
        }

        const glsl::VulkanText text =
            for_vulkan(has_main ? expanded.text : expanded.text + "\nvoid main() {}\n");
        if (!is_for_opengl && !text.is_from_opengl && !direct.logged("Missing entry point"))
            throw CompileError(direct.errors);
        Output output = compile(text);
        output.has_main = has_main;
        return output;
    }

    /// Compiles the shader as a compute shader whose `main` is the wrapper's.
    Output wrapped() {
        std::string text = preprocessed();
        text = glsl::with_wrapper(
            text, stage_, compiler_.start_of("<wrapper>") + without_comments(source_->wrapper));
        stage_ = Stage::compute;
        compiler_.set_stage(stage_);
        return compile(for_vulkan(text));
    }

    Overloads functions(const FunctionQuery& query, const Interface& interface) {
        const std::string text = preprocessed();
        return glsl::find_functions(
            text, query.name,
            [&](const std::string& outline) {
                options_.keep_uncalled = true;
                return spirv::Module(compile(for_vulkan(outline)).words);
            },
            [&](spirv::Module& module) {
                spirv::specialize_constants(module, interface.constants, query.constants,
                                            source_->name);
            });
    }

private:
    static constexpr std::uint32_t oldest_for_compute = 420;

    /// The preprocessor stops at an error, so the source itself must then tell.
    bool is_shadertoy(const Outcome& expanded) const {
        const std::string text =
            expanded.errors.empty() ? expanded.text : without_comments(source_->text);
        return glsl::is_shadertoy(glsl::Code(text));
    }

    Output shadertoy() {
        is_shadertoy_ = true;
        stage_ = Stage::fragment;
        compiler_.set_stage(stage_);
        compiler_.predefine(glsl::shadertoy_macros);
        try {
            return compile(for_vulkan(glsl::from_shadertoy(preprocessed())));
        } catch (const CompileError& error) {
            throw CompileError(glsl::with_shadertoy_advice(error.what()));
        }
    }

    std::string too_old(const glsl::Version& version) const {
        return source_->describe(
            {.line = version.line,
             .message = "this version of GLSL is too old for a compute shader. Use #version 460, "
                        "or name the stage with '#pragma shader_stage(fragment)'"});
    }

    std::string preprocessed() {
        Outcome expanded = compiler_.preprocess();
        if (!expanded.errors.empty()) throw CompileError(expanded.errors);
        return std::move(expanded.text);
    }

    glsl::VulkanText for_vulkan(const std::string& expanded) const {
        try {
            return glsl::for_vulkan(expanded, stage_);
        } catch (const glsl::SourceFault& fault) {
            throw CompileError(compiler_.describe(fault));
        }
    }

    /// Compiles rewritten text. The relaxed rules are a last resort, since under them glslang
    /// mishandles some functions that take samplers.
    Output compile(const glsl::VulkanText& text) {
        const Outcome outcome = compiler_.compile(text.text, options_);
        if (!outcome.errors.empty() && (options_.relaxed || !outcome.needs_opengl()))
            throw CompileError(outcome.errors);
        if (outcome.errors.empty()) {
            if (auto output = finish(outcome, text.text, text.is_from_opengl || options_.relaxed))
                return std::move(*output);
        }
        options_.relaxed = true;
        return compile(text);
    }

    /// Mends glslang's module, and adds what only the text can tell. Returns nothing if the module
    /// shows that the shader needs the relaxed rules.
    std::optional<Output> finish(const Outcome& outcome, const std::string& expanded,
                                 bool is_from_opengl) const {
        std::string code;
        for (const std::string_view line : text::fields(expanded, "\n")) {
            if (!text::trim(line).starts_with('#')) code.append(line) += '\n';
        }
        spirv::Module module = spirv::parse_glslang_output(outcome.words, source_->name);
        if (!options_.relaxed && glsl::has_samplers_in_structs(module)) return {};
        glsl::check_uniforms(module, source_->name);
        number_bindings(module, glsl::resources_in(code));
        spirv::check_output_arrays(module, source_->name);
        spirv::share_array_lengths(module);
        spirv::give_image_parameters_formats(module, source_->name);
        spirv::convert_stored_booleans(module, source_->name);
        glsl::remove_uniform_locations(module);
        if (options_.with_lines) compiler_.restore_file_names(module);
        if (is_shadertoy_) glsl::finish_shadertoy_module(module);
        if (is_from_opengl) {
            glsl::finish_opengl_module(module);
            code = glsl::with_original_names(std::move(code));
        }
        spirv::BooleanMembers booleans = glsl::boolean_members(code);
        if (options_.relaxed) booleans.merge(glsl::loose_booleans(code));
        return Output{module.words(), std::move(booleans), outcome.warnings};
    }

    const Source* source_;
    glsl::CompileOptions options_;
    Stage stage_;
    Compiler compiler_;
    bool is_shadertoy_ = false;
};

Output translate(const Source& source, glsl::CompileOptions options) {
    Output output;
    on_large_stack([&] {
        Translation translation(source, options);
        output = source.wrapper.empty() ? translation.shader() : translation.wrapped();
    });
    return output;
}

spirv::Module with_lines(const Source& source) {
    return spirv::Module(translate(source, {.with_lines = true}).words);
}

Overloads functions_of(const Unit& unit, const FunctionQuery& query) {
    Overloads overloads;
    on_large_stack(
        [&] { overloads = Translation(unit.source(), {}).functions(query, unit.interface()); });
    return overloads;
}

}  // namespace

std::shared_ptr<const Unit> compile_glsl(Source source) {
    Output output = translate(source, {});
    return unit_of_module(std::move(source), std::move(output.words),
                          {.booleans = std::move(output.booleans),
                           .unused_aliases = true,
                           .has_entry_point = output.has_main,
                           .warnings = std::move(output.warnings),
                           .with_lines = with_lines,
                           .amend = glsl::amend_loose_uniforms,
                           .functions = functions_of});
}

}  // namespace pumice::compile
