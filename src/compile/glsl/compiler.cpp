#include "compile/glsl/compiler.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <set>

#include "compile/glsl/opengl.hpp"
#include "compile/glsl/scan.hpp"
#include "compile/languages.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile {

std::string glsl_compiler_version() {
    const glslang::Version version = glslang::GetVersion();
    return text::cat(version.major, ".", version.minor, ".", version.patch, version.flavor);
}

namespace glsl {
namespace {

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

/// Returns a #define for each of the source's `defines`.
std::string defines_of(const Source& source) {
    std::string defines;
    for (auto [name, value] : source.options.defines) {
        if (!is_macro_name(name)) {
            throw CompileError(
                source.describe({.message = text::cat(
                                     "'", name, "' cannot be defined: it is not a macro's name")}));
        }
        value = without_comments(value);
        std::ranges::replace_if(value, [](char it) { return it == '\n' || it == '\r'; }, ' ');
        defines += text::cat("#define ", name, " ", value, " \n");
    }
    return defines;
}

EShLanguage language_of(Stage stage) {
    if (stage == Stage::vertex) return EShLangVertex;
    return stage == Stage::fragment ? EShLangFragment : EShLangCompute;
}

}  // namespace

/// Resolves glslang's #include directives through the Source's Files.
class Compiler::Includer final : public glslang::TShader::Includer {
public:
    /// With `prepares`, each file goes through `Compiler::prepared`.
    Includer(Compiler& compiler, bool prepares) : compiler_(&compiler), prepares_(prepares) {}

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

private:
    IncludeResult* include(std::string_view name, std::string_view includer, std::size_t depth) {
        if (depth > max_include_depth || results_.size() > max_includes) {
            throw Error(text::cat("includes nest more than ", max_include_depth,
                                  " deep or number more than ", max_includes,
                                  ". A file in a cycle needs `#pragma once` or an include guard"));
        }
        const Source& source = *compiler_->source_;
        std::vector<fs::path>& paths = compiler_->paths_;
        if (includer.starts_with(file_mark)) includer.remove_prefix(file_mark.size());
        const std::size_t parent = take_number(includer).value_or(0);
        std::vector<fs::path> folders{paths[parent < paths.size() ? parent : 0].parent_path()};
        const std::vector<fs::path>& others = source.options.include_dirs;
        folders.insert(folders.end(), others.begin(), others.end());

        std::vector<std::string> searched;
        for (const fs::path& folder : folders) {
            const fs::path path = folder / name;
            if (const std::string* content = source.files->read(path)) {
                std::string_view text = guarded(*content, path);
                if (prepares_) text = prepared_.emplace_back(compiler_->prepared(text));
                paths.push_back(path);
                return &results_.emplace_back(text::cat(file_mark, paths.size() - 1), text.data(),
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
            if (const auto text = with_once_as_macro(content, macro))
                entry->second = text::cat("#ifndef ", macro, "\n#line 1\n", *text, "\n\n#endif\n");
        }
        return entry->second.empty() ? content : std::string_view(entry->second);
    }

    Compiler* compiler_;
    bool prepares_;
    std::deque<std::string> prepared_;
    std::map<std::pair<std::string_view, fs::path>, std::string> guarded_;
    std::deque<IncludeResult> results_;
    std::string fault_;
};

/// A glslang::TShader, together with the strings that it points to.
struct Compiler::Input {
    Input(std::string_view source, const std::string& defines, Stage stage,
          glslang::EShTargetLanguageVersion version)
        : preamble(
              "#extension GL_GOOGLE_include_directive : enable\n"
              "#extension GL_EXT_debug_printf : enable\n" +
              defines),
          text(source.data()),
          length(static_cast<int>(source.size())),
          shader(language_of(stage)) {
        shader.setStringsWithLengthsAndNames(&text, &length, &name, 1);
        shader.setPreamble(preamble.c_str());
        shader.setEnvInput(glslang::EShSourceGlsl, shader.getStage(), glslang::EShClientVulkan,
                           100);
        shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_3);
        shader.setEnvTarget(glslang::EShTargetSpv, version);
        shader.setAutoMapBindings(true);
        shader.setAutoMapLocations(true);
    }

    std::string preamble;
    const char* text;
    int length;
    const char* name = "file#0";
    glslang::TShader shader;
};

bool Outcome::needs_opengl() const {
    return logged("not allowed when using GLSL for Vulkan") ||
           logged("not allowed when generating SPIR-V");
}

Compiler::Compiler(const Source& source, Stage stage)
    : source_(&source), stage_(stage), paths_{source.path} {
    // Never finalized: other threads may be compiling as the process exits.
    static const bool started = glslang::InitializeProcess();
    if (!started) throw Error("The GLSL compiler cannot be started.");
}

Outcome Compiler::compile(const CompileOptions& options) {
    return run(source_->text, defines_of(*source_), options);
}

Outcome Compiler::compile(std::string_view expanded, const CompileOptions& options) {
    return run(expanded, "", options);
}

Outcome Compiler::run(std::string_view text, const std::string& defines,
                      const CompileOptions& options) {
    // The parser tries again if its errors show that the shader needs a newer SPIR-V, or that it
    // calls `printf` without defining it.
    auto version = glslang::EShTargetSpv_1_5;
    std::string printf_macro;
    std::optional<Input> input;
    Outcome outcome;
    bool succeeded = false;
    while (true) {
        input.emplace(text, printf_macro + defines, stage_, version);
        if (options.relaxed) input->shader.setEnvInputVulkanRulesRelaxed();
        Includer includer(*this, false);
        succeeded = input->shader.parse(resources(), default_version, false, rules, includer);
        outcome.log = input->shader.getInfoLog();
        if (version != glslang::EShTargetSpv_1_6 && outcome.logged("SPIR-V version")) {
            version = glslang::EShTargetSpv_1_6;
        } else if (printf_macro.empty() &&
                   outcome.logged("'printf' : no matching overloaded function")) {
            printf_macro = "#define printf debugPrintfEXT\n";
        } else {
            break;
        }
    }
    outcome.warnings = messages_in(outcome.log, "warning");

    glslang::TProgram program;
    if (succeeded) {
        // Automatic binding was on only so that the parser would accept resources with no binding.
        input->shader.setAutoMapBindings(false);
        program.addShader(&input->shader);
        const auto linking =
            options.keep_uncalled ? static_cast<EShMessages>(rules | EShMsgKeepUncalled) : rules;
        succeeded = program.link(linking) && program.mapIO();
        outcome.log = program.getInfoLog();
    }
    if (succeeded) {
        spv::SpvBuildLogger logger;
        glslang::SpvOptions generation;
        generation.generateDebugInfo = options.with_lines;
        glslang::GlslangToSpv(*program.getIntermediate(language_of(stage_)), outcome.words, &logger,
                              &generation);
        outcome.log = logger.getAllMessages();
        succeeded = !outcome.logged("Missing functionality") && !outcome.logged("error: ");
    }
    if (!succeeded) outcome.errors = messages_in(outcome.log, "error");
    if (!succeeded && outcome.errors.empty())
        outcome.errors = source_->describe({.message = outcome.log});
    return outcome;
}

std::string Compiler::prepared(std::string_view text) {
    const std::optional<std::string> for_vulkan = with_vulkan_extensions(text);
    has_opengl_extensions_ = has_opengl_extensions_ || for_vulkan;
    return with_escapes_hidden(for_vulkan ? *for_vulkan : text);
}

Outcome Compiler::preprocess() {
    // The macros are those of the source's own version, unless glslang lacks the stage in it.
    const Version own = version_of(source_->text);
    const bool is_es = own.is_es || own.number == 100;
    std::uint32_t oldest = stage_ == Stage::compute ? 420 : 330;
    if (is_es) oldest = 310;
    const std::uint32_t number = own.line == 0 ? default_version : std::max(own.number, oldest);
    // The preprocessor drops a directive that no line break ends.
    const std::string text = text::cat("#version ", number, is_es ? " es" : "", "\n#line 1\n",
                                       prepared(without_version(source_->text)), "\n");

    Input input(text, defines_of(*source_) + predefined_, stage_, glslang::EShTargetSpv_1_6);
    Includer includer(*this, true);
    Outcome outcome;
    const bool succeeded = input.shader.preprocess(resources(), default_version, ENoProfile, false,
                                                   false, rules, &outcome.text, includer);
    outcome.log = input.shader.getInfoLog();
    outcome.warnings = messages_in(outcome.log, "warning");
    if (!succeeded) outcome.errors = messages_in(outcome.log, "error");
    restore_escapes(outcome.text);
    // What comes before the end of the #version is the preamble's.
    const std::size_t start = outcome.text.find('\n', outcome.text.find("#version"));
    outcome.text.replace(0, start, text::cat("#version ", default_version));
    return outcome;
}

std::string Compiler::start_of(std::string_view name) {
    paths_.emplace_back(name);
    return text::cat("\n#line 1 \"", file_mark, paths_.size() - 1, "\"\n");
}

std::string Compiler::name_of(std::size_t file) const {
    return file == 0 || file >= paths_.size() ? source_->name : paths_[file].string();
}

std::string Compiler::describe(const SourceFault& fault) const {
    std::string_view file = fault.file;
    if (file.starts_with(file_mark)) file.remove_prefix(file_mark.size());
    return source_->describe({.file = name_of(take_number(file).value_or(0)),
                              .line = fault.line,
                              .message = with_original_names(fault.what())});
}

void Compiler::restore_file_names(spirv::Module& module) const {
    for (spirv::Instruction& it : module.debug) {
        const std::string text = it.op == spv::Op::OpString ? it.string(0) : "";
        if (!text.starts_with(file_mark)) continue;
        if (const auto index = text::parse_number<std::uint32_t>(text.substr(file_mark.size())))
            it.operands = spirv::string_words(name_of(*index));
    }
}

/// Formats the messages of one severity from glslang's log, whose entries read "ERROR:
/// file:line:column: text".
std::string Compiler::messages_in(std::string_view log, std::string_view severity) const {
    const Source& source = *source_;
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
            diagnostic.file = name_of(take_number(entry).value_or(0));
            diagnostic.line = take_number(entry).value_or(0);
            diagnostic.column = take_number(entry).value_or(0);
            // Keep one message for each line, since the rest are mostly consequences of the first.
            if (!lines.emplace(diagnostic.file, diagnostic.line).second) continue;
        } else if (entry.starts_with("#version") || entry.starts_with("version")) {
            diagnostic.line = version_of(source.text).line;
        }
        diagnostic.message = with_original_names(tidy(entry));
        move_to_token_start(diagnostic, source);
        messages.push_back(source.describe(diagnostic));
    }
    return text::join(messages, "\n");
}

}  // namespace glsl
}  // namespace pumice::compile
