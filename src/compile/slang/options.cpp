#include "compile/slang/options.hpp"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "compile/languages.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Option = slang::CompilerOptionName;

[[noreturn]] void fail(const Source& source, std::string_view message) {
    throw CompileError(cat(source.name, ": error: ", message));
}

slang::CompilerOptionEntry option(Option name, int value) { return {name, {.intValue0 = value}}; }

int floating_point_mode(const Source& source, std::string_view name) {
    if (name == "precise") return SLANG_FLOATING_POINT_MODE_PRECISE;
    if (name == "fast") return SLANG_FLOATING_POINT_MODE_FAST;
    if (name == "default") return SLANG_FLOATING_POINT_MODE_DEFAULT;
    fail(source, cat("'", name, "' is not a mode for -fp-mode. Give precise, fast or default."));
}

/// Converts the user's slangc-style arguments to compiler options, which point into `memory`.
std::vector<slang::CompilerOptionEntry> parse_arguments(const SlangLock& compiler,
                                                        const Source& source,
                                                        Owned<ISlangUnknown>& memory) {
    std::vector<std::string> arguments = source.options.slang.arguments;
    std::vector<slang::CompilerOptionEntry> entries;
    if (std::erase(arguments, direct3d_packing_argument) != 0)
        entries.push_back(option(Option::ForceDXLayout, 1));
    if (arguments.empty()) return entries;
    if (std::ranges::count(arguments, "-target") != 0) {
        fail(source, "the target is always SPIR-V: leave out -target.");
    }
    std::vector<const char*> words;
    for (const std::string& word : arguments) {
        // Two options are handled here, since Slang's parser would also want a target for them.
        const std::string_view previous = words.empty() ? "" : words.back();
        if (previous == "-profile") {
            const SlangProfileID profile = compiler->findProfile(word.c_str());
            if (profile == SLANG_PROFILE_UNKNOWN)
                fail(source, cat("'", word, "' is not a profile."));
            entries.push_back(option(Option::Profile, static_cast<int>(profile)));
            words.pop_back();
        } else if (previous == "-fp-mode") {
            entries.push_back(option(Option::FloatingPointMode, floating_point_mode(source, word)));
            words.pop_back();
        } else {
            words.push_back(word.c_str());
        }
    }
    const int count = static_cast<int>(words.size());

    // parseCommandLineArguments silently ignores errors; only this deprecated call reports
    // them.
    Owned<slang::ICompileRequest> trial;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    compiler->createCompileRequest(OutPointer(trial));
#pragma GCC diagnostic pop
    if (SLANG_FAILED(trial->processCommandLineArguments(words.data(), count))) {
        fail(source, cat("Slang does not take the arguments '", text::join(arguments, " "), "':\n",
                         trimmed(trial->getDiagnosticOutput())));
    }
    slang::SessionDesc parsed;
    compiler->parseCommandLineArguments(count, words.data(), &parsed, OutPointer(memory));
    entries.insert(entries.end(), parsed.compilerOptionEntries,
                   parsed.compilerOptionEntries + parsed.compilerOptionEntryCount);
    return entries;
}

}  // namespace

ConfiguredSession create_session(const SlangLock& compiler, const Source& source,
                                 ISlangFileSystem& files) {
    ConfiguredSession result;
    slang::TargetDesc target;
    target.format = SLANG_SPIRV;
    slang::SessionDesc description;
    if (source.language == Language::hlsl) {
        description.defaultMatrixLayoutMode = SLANG_MATRIX_LAYOUT_COLUMN_MAJOR;
    }
    std::vector entries{option(Option::VulkanUseEntryPointName, 1),
                        option(Option::SkipSPIRVValidation, 1)};
    // Slang would take `RWTexture2D<uint>` to mean r32uint, where Direct3D takes any width.
    if (source.language == Language::hlsl)
        entries.push_back(option(Option::DefaultImageFormatUnknown, 1));
    for (const slang::CompilerOptionEntry& entry :
         parse_arguments(compiler, source, result.option_memory)) {
        const int number = entry.value.intValue0;
        if (entry.name == Option::ReferenceModule) {
            result.libraries.emplace_back(entry.value.stringValue0);
            continue;
        }
        if (entry.name == Option::Profile) target.profile = static_cast<SlangProfileID>(number);
        // For these two options the TargetDesc's own fields take precedence, so set those too.
        if (entry.name == Option::GLSLForceScalarLayout)
            target.forceGLSLScalarBufferLayout = number != 0;
        if (entry.name == Option::FloatingPointMode) {
            target.floatingPointMode = static_cast<SlangFloatingPointMode>(number);
            result.precise = number == SLANG_FLOATING_POINT_MODE_PRECISE;
        }
        if (entry.name == Option::EmitSpirvMethod && number == SLANG_EMIT_SPIRV_VIA_GLSL) {
            target.flags = 0;
        }
        entries.push_back(entry);
    }

    std::vector<slang::PreprocessorMacroDesc> macros;
    macros.reserve(source.options.defines.size());
    for (const auto& [name, value] : source.options.defines) {
        macros.push_back({name.c_str(), value.c_str()});
    }
    std::deque<std::string> folder_names;
    std::vector<const char*> folders;
    folders.reserve(source.options.include_dirs.size());
    for (const fs::path& folder : source.options.include_dirs) {
        folders.push_back(folder_names.emplace_back(fs::portable_text(folder)).c_str());
    }
    description.targets = &target;
    description.targetCount = 1;
    description.searchPaths = folders.data();
    description.searchPathCount = std::ssize(folders);
    description.preprocessorMacros = macros.data();
    description.preprocessorMacroCount = std::ssize(macros);
    description.fileSystem = &files;
    description.compilerOptionEntries = entries.data();
    description.compilerOptionEntryCount = static_cast<std::uint32_t>(entries.size());
    const SlangResult status = compiler->createSession(description, OutPointer(result.session));
    if (SLANG_FAILED(status)) fail(source, "cannot start the compiler.");
    return result;
}

std::vector<slang::CompilerOptionEntry> link_options(bool may_optimize, bool precise) {
    std::vector<slang::CompilerOptionEntry> entries;
    if (precise || !may_optimize)
        entries.push_back(option(Option::Optimization, SLANG_OPTIMIZATION_LEVEL_NONE));
    if (precise)
        entries.push_back(option(Option::FloatingPointMode, SLANG_FLOATING_POINT_MODE_PRECISE));
    return entries;
}

}  // namespace pumice::compile
