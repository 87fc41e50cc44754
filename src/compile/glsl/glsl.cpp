// The GLSL front end, which uses glslang.

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <limits>
#include <map>
#include <set>

#include "compile/glsl/scan.hpp"
#include "compile/languages.hpp"
#include "compile/large_stack.hpp"
#include "compile/module_unit.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_include_depth = 64;
constexpr std::size_t max_includes = 10000;
constexpr int default_version = 460;
constexpr auto rules =
    static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules | EShMsgDisplayErrorColumn);

/// Files are named to glslang as this prefix and an index, such as "file#2". Real paths then need
/// no escaping for its preprocessor, and no parsing out of its messages.
constexpr std::string_view file_mark = "file#";

/// Consumes a number from the front of `text`, and a colon if one follows.
std::optional<std::uint32_t> take_number(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    const auto number = text::parse_number<std::uint32_t>(digits);
    if (!number) return {};
    text.remove_prefix(digits.size());
    if (text.starts_with(':')) text.remove_prefix(1);
    return number;
}

/// Resolves glslang's #include directives through the Source's Files.
class Includer final : public glslang::TShader::Includer {
public:
    explicit Includer(const Source& source) : source_(&source), paths_{source.path} {}

    // glslang falls back on this for quoted names too, so it serves both forms of #include.
    IncludeResult* includeSystem(const char* name, const char* includer,
                                 std::size_t depth) override {
        try {
            return include(name, includer, depth);
        } catch (const Error& error) {
            fault_ = error.what();
            return &results_.emplace_back("", fault_.data(), fault_.size(), nullptr);
        }
    }
    void releaseInclude(IncludeResult* /*result*/) override {}

    /// Returns the name that messages use for the file with this index.
    std::string name_of(std::uint32_t index) const {
        return index == 0 || index >= paths_.size() ? source_->name : paths_[index].string();
    }

private:
    IncludeResult* include(std::string_view name, std::string_view includer, std::size_t depth) {
        if (depth > max_include_depth || results_.size() > max_includes) {
            throw Error(text::cat("includes nest more than ", max_include_depth,
                                  " deep or number more than ", max_includes,
                                  ". A file in a cycle needs `#pragma once` or an include guard"));
        }
        if (includer.starts_with(file_mark)) includer.remove_prefix(file_mark.size());
        const std::size_t parent = take_number(includer).value_or(0);
        std::vector<fs::path> folders{paths_[parent < paths_.size() ? parent : 0].parent_path()};
        const std::vector<fs::path>& others = source_->options.include_dirs;
        folders.insert(folders.end(), others.begin(), others.end());

        std::vector<std::string> searched;
        for (const fs::path& folder : folders) {
            const fs::path path = folder / name;
            if (const std::string* content = source_->files->read(path)) {
                const std::string_view text = guarded(*content, path);
                paths_.push_back(path);
                return &results_.emplace_back(text::cat(file_mark, paths_.size() - 1), text.data(),
                                              text.size(), nullptr);
            }
            searched.push_back(text::cat("'", folder.empty() ? "." : folder.string(), "'"));
        }
        throw Error(text::cat("no such file in ", text::join(searched),
                              ". Add its folder to 'include_dirs'"));
    }

    /// Returns a file's text, with `#pragma once`, which glslang lacks, turned into an include
    /// guard.
    std::string_view guarded(std::string_view content, const fs::path& path) {
        // A file can be reached by many paths, so it is identified by its text. Its folder counts
        // too if it has includes, which may resolve differently there.
        std::error_code unknown;
        const fs::path folder =
            content.find("include") == std::string::npos
                ? fs::path()
                : fs::weakly_canonical(fs::path(".") / path, unknown).parent_path();
        const auto [entry, added] = guarded_.try_emplace({content, folder});
        if (added) {
            const std::string macro = text::cat("PUMICE_ONCE_", guarded_.size());
            if (const auto text = glsl::with_once_as_macro(content, macro))
                entry->second = text::cat("#ifndef ", macro, "\n#line 1\n", *text, "\n\n#endif\n");
        }
        return entry->second.empty() ? content : std::string_view(entry->second);
    }

    const Source* source_;
    std::vector<fs::path> paths_;
    std::map<std::pair<std::string_view, fs::path>, std::string> guarded_;
    std::deque<IncludeResult> results_;
    std::string fault_;
};

/// Cleans up a message of glslang's: "'x' :  undeclared identifier " becomes "'x': undeclared
/// identifier".
std::string tidy(std::string_view message) {
    std::string result;
    for (char letter : message) {
        if (letter == '\n') letter = ' ';
        const bool after_space = result.empty() || result.back() == ' ';
        if (letter == ':' && result.ends_with("' ")) result.pop_back();
        if (letter != ' ' || !after_space) result += letter;
    }
    if (result.ends_with(' ')) result.pop_back();
    if (result.starts_with("'': ")) result.erase(0, 4);
    const std::size_t header = result.find(" for header name: ");
    if (result.starts_with("'#include': ") && header != std::string::npos) {
        return text::cat("cannot include '", result.substr(header + 18),
                         "': ", result.substr(12, header - 12));
    }
    return result;
}

/// Consumes one entry from the front of `log`: a line, and the indented lines that continue it.
std::string_view take_entry(std::string_view& log) {
    std::size_t end = log.find('\n');
    while (end < log.size() - 1 && log[end + 1] == ' ') end = log.find('\n', end + 1);
    const std::string_view entry = log.substr(0, end);
    log.remove_prefix(std::min(entry.size() + 1, log.size()));
    return entry;
}

/// Formats the messages of one severity from glslang's log, whose entries read "ERROR:
/// file:line:column: text".
std::string messages_in(std::string_view log, std::string_view severity, const Source& source,
                        const Includer& includer) {
    constexpr std::size_t max_messages = 10;
    std::vector<std::string> messages;
    std::set<std::pair<std::string, std::uint32_t>> lines;
    while (!log.empty() && messages.size() < max_messages) {
        std::string_view entry = take_entry(log);
        if (!text::lower(entry).starts_with(text::cat(severity, ": ")) ||
            entry.find("compilation terminated") != std::string_view::npos ||
            entry.find("compilation errors.") != std::string_view::npos) {
            continue;
        }
        // After an error in an included file, glslang reports a spurious one on leaving that file.
        if (!messages.empty() && entry.find("cannot be preceded by") != std::string_view::npos)
            continue;
        entry.remove_prefix(severity.size() + 2);
        Diagnostic diagnostic{.severity = std::string(severity)};
        if (entry.starts_with(file_mark)) {
            entry.remove_prefix(file_mark.size());
            diagnostic.file = includer.name_of(take_number(entry).value_or(0));
            diagnostic.line = take_number(entry).value_or(0);
            diagnostic.column = take_number(entry).value_or(0);
            // Keep one message for each line, since the rest are mostly consequences of the first.
            if (!lines.emplace(diagnostic.file, diagnostic.line).second) continue;
        } else if (entry.starts_with("#version") || entry.starts_with("version")) {
            diagnostic.line = glsl::version_of(source.text).line;
        }
        diagnostic.message = tidy(entry);
        glsl::move_to_token_start(diagnostic, source);
        messages.push_back(source.describe(diagnostic));
    }
    return text::join(messages, "\n");
}

/// Returns glslang's default limits, without those on the workgroup size, which the runtime checks
/// against the real device.
const TBuiltInResource* resources() {
    static const TBuiltInResource limits = [] {
        TBuiltInResource it = *GetDefaultResources();
        it.maxComputeWorkGroupSizeX = it.maxComputeWorkGroupSizeY = it.maxComputeWorkGroupSizeZ =
            std::numeric_limits<int>::max();
        return it;
    }();
    return &limits;
}

/// Rejects a #version that is too old for Vulkan. glslang would fail while parsing its own built-in
/// functions, and print them all.
void reject_old_version(const Source& source) {
    constexpr std::uint32_t oldest = 310;
    const auto [number, line] = glsl::version_of(source.text);
    if (line == 0 || number >= oldest) return;
    throw CompileError(source.describe(
        {.line = line, .message = "this version of GLSL is too old for Vulkan. Use #version 460"}));
}

/// The settings of one attempt to compile. `translate` tries again with other settings if the
/// errors show that the shader needs them.
struct CompileMode {
    EShLanguage stage = EShLangCompute;
    glslang::EShTargetLanguageVersion version = glslang::EShTargetSpv_1_5;
    /// Whether to define `printf` as debugPrintfEXT, for a shader that calls it without defining
    /// it.
    bool plain_printf = false;
    bool with_lines = false;
};

std::string preamble_of(const Source& source, const CompileMode& mode) {
    std::string preamble =
        "#extension GL_GOOGLE_include_directive : enable\n"
        "#extension GL_EXT_debug_printf : enable\n";
    if (mode.plain_printf) preamble += "#define printf debugPrintfEXT\n";
    for (auto [name, value] : source.options.defines) {
        if (!glsl::is_macro_name(name)) {
            throw CompileError(
                source.describe({.message = text::cat(
                                     "'", name, "' cannot be defined: it is not a macro's name")}));
        }
        value = without_comments(value);
        std::ranges::replace_if(value, [](char it) { return it == '\n' || it == '\r'; }, ' ');
        preamble += text::cat("#define ", name, " ", value, " \n");
    }
    return preamble;
}

/// A glslang::TShader, together with the strings and the includer that it points to.
struct Input {
    Input(const Source& source, const CompileMode& mode)
        : preamble(preamble_of(source, mode)),
          text(source.text.c_str()),
          length(static_cast<int>(source.text.size())),
          includer(source),
          shader(mode.stage) {
        shader.setStringsWithLengthsAndNames(&text, &length, &name, 1);
        shader.setPreamble(preamble.c_str());
        shader.setEnvInput(glslang::EShSourceGlsl, shader.getStage(), glslang::EShClientVulkan,
                           100);
        shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_3);
        shader.setEnvTarget(glslang::EShTargetSpv, mode.version);
        shader.setAutoMapBindings(true);
        shader.setAutoMapLocations(true);
    }

    std::string preamble;
    const char* text;
    int length;
    const char* name = "file#0";
    Includer includer;
    glslang::TShader shader;
};

/// Runs the preprocessor, whose output keeps directives such as #pragma. Errors are left for the
/// parser to report.
std::string preprocessor_output(const Source& source, EShLanguage stage) {
    Input input(source, {.stage = stage, .version = glslang::EShTargetSpv_1_6});
    std::string expanded;
    input.shader.preprocess(resources(), default_version, ENoProfile, false, false, rules,
                            &expanded, input.includer);
    return expanded;
}

/// Returns the source with macros and includes expanded, and all directives removed.
std::string preprocessed(const Source& source, EShLanguage stage) {
    const std::string expanded = preprocessor_output(source, stage);
    std::string code;
    for (const std::string_view line : text::fields(expanded, "\n")) {
        if (!line.starts_with('#')) code.append(line) += '\n';
    }
    return code;
}

EShLanguage stage_of_extension(const Source& source) {
    fs::path path = text::lower(source.path.empty() ? source.name : source.path.string());
    if (path.extension() == ".glsl") path = path.stem();
    if (path.extension() == ".vert") return EShLangVertex;
    return path.extension() == ".frag" ? EShLangFragment : EShLangCompute;
}

/// Chooses the stage from a `#pragma shader_stage` that no #if leaves out, or else from the file's
/// extension. The default is compute.
EShLanguage stage_of(const Source& source) {
    const EShLanguage fallback = stage_of_extension(source);
    std::set<std::string> stages = glsl::stage_pragmas(source.text);
    if (stages.empty()) return fallback;
    Source ended = source;
    ended.text += '\n';  // The preprocessor drops a directive that no line break ends.
    const std::string expanded = preprocessor_output(ended, fallback);
    // There is no output after an error, which the parser should report for the intended stage.
    if (expanded.empty())
        stages.erase(std::next(stages.begin()), stages.end());
    else
        stages = glsl::stage_pragmas(expanded);
    if (stages.empty()) return fallback;
    if (stages.size() > 1) {
        throw CompileError(source.describe(
            {.message =
                 "'#pragma shader_stage' names several stages. Choose among them with #if"}));
    }
    const std::string& stage = *stages.begin();
    if (stage == "compute") return EShLangCompute;
    if (stage == "vertex") return EShLangVertex;
    if (stage == "fragment") return EShLangFragment;
    throw CompileError(source.describe({.message = text::cat("pumice runs no '", stage,
                                                             "' shaders. The stages are compute, "
                                                             "vertex and fragment")}));
}

struct Output {
    spirv::Words words;
    spirv::BooleanMembers booleans;
    std::string warnings;
};

/// Replaces the "file#N" names that OpLines refer to with the real file names.
void restore_file_names(spirv::Module& module, const Includer& includer) {
    for (spirv::Instruction& it : module.debug) {
        const std::string text = it.op == spv::Op::OpString ? it.string(0) : "";
        if (!text.starts_with(file_mark)) continue;
        if (const auto index = text::parse_number<std::uint32_t>(text.substr(file_mark.size())))
            it.operands = spirv::string_words(includer.name_of(*index));
    }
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

Output translate(const Source& source, CompileMode mode) {
    Input input(source, mode);
    glslang::TProgram program;
    const auto fail = [&](const std::string& log) {
        const std::string errors = messages_in(log, "error", source, input.includer);
        return CompileError(errors.empty() ? source.describe({.message = log}) : errors);
    };
    const bool parsed =
        input.shader.parse(resources(), default_version, false, rules, input.includer);
    const auto logged = [&](std::string_view text) {
        return std::string_view(input.shader.getInfoLog()).find(text) != std::string::npos;
    };
    if (mode.version != glslang::EShTargetSpv_1_6 && logged("SPIR-V version")) {
        mode.version = glslang::EShTargetSpv_1_6;
        return translate(source, mode);
    }
    if (!mode.plain_printf && logged("'printf' : no matching overloaded function")) {
        mode.plain_printf = true;
        return translate(source, mode);
    }
    if (!parsed) throw fail(input.shader.getInfoLog());
    // Automatic binding was on only so that the parser would accept resources with no binding.
    input.shader.setAutoMapBindings(false);
    program.addShader(&input.shader);
    if (!program.link(rules) || !program.mapIO()) throw fail(program.getInfoLog());

    Output output;
    output.warnings = messages_in(input.shader.getInfoLog(), "warning", source, input.includer);
    spv::SpvBuildLogger logger;
    glslang::SpvOptions options;
    options.generateDebugInfo = mode.with_lines;
    glslang::GlslangToSpv(*program.getIntermediate(input.shader.getStage()), output.words, &logger,
                          &options);
    const std::string log = logger.getAllMessages();
    if (log.find("Missing functionality") != std::string::npos ||
        log.find("error: ") != std::string::npos) {
        throw fail(log);
    }
    const std::string expanded = preprocessed(source, mode.stage);
    output.booleans = glsl::boolean_members(expanded);
    spirv::Module module(output.words);
    number_bindings(module, glsl::resources_in(expanded));
    if (mode.with_lines) restore_file_names(module, input.includer);
    output.words = module.words();
    return output;
}

spirv::Module with_lines(const Source& source) {
    spirv::Words words;
    on_large_stack(
        [&] { words = translate(source, {.stage = stage_of(source), .with_lines = true}).words; });
    return spirv::Module(words);
}

}  // namespace

std::string glsl_compiler_version() {
    const glslang::Version version = glslang::GetVersion();
    return text::cat(version.major, ".", version.minor, ".", version.patch, version.flavor);
}

std::shared_ptr<const Unit> compile_glsl(Source source) {
    reject_old_version(source);
    Output output;
    on_large_stack([&] {
        // Never finalized: other threads may be compiling as the process exits.
        static const bool started = glslang::InitializeProcess();
        if (!started) throw Error("The GLSL compiler cannot be started.");
        output = translate(source, {.stage = stage_of(source)});
    });
    return unit_of_module(std::move(source), std::move(output.words),
                          {.booleans = std::move(output.booleans),
                           .unused_aliases = true,
                           .warnings = std::move(output.warnings),
                           .with_lines = with_lines});
}

}  // namespace pumice::compile
