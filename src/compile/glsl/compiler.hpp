#pragma once

// The calls to glslang, with pumice's includes and pumice's form of messages.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/glsl/code.hpp"
#include "compile/source.hpp"
#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile::glsl {

/// What one run of glslang has made.
struct Outcome {
    /// The messages as glslang words them, which tell what to try next.
    std::string log{};
    /// The messages for the user. The run has failed if there are errors.
    std::string errors{}, warnings{};
    /// The preprocessor's output.
    std::string text{};
    /// The compiler's output, which has not been validated.
    spirv::Words words{};

    bool logged(std::string_view part) const { return log.find(part) != std::string::npos; }
    /// Returns whether the errors are about something that only OpenGL has.
    bool needs_opengl() const;
};

struct CompileOptions {
    /// Whether to add OpLine instructions.
    bool with_lines = false;
    /// Whether to generate the functions that `main` does not call.
    bool keep_uncalled = false;
    /// Whether to use glslang's relaxed rules, which gather loose uniforms in a block.
    bool relaxed = false;
};

/// A Compiler runs glslang on one Source, any number of times. It must be used on a large stack.
class Compiler {
public:
    Compiler(const Source& source, Stage stage);

    void set_stage(Stage stage) { stage_ = stage; }
    /// Gives directives that `preprocess` reads after the source's `defines`.
    void predefine(std::string_view directives) { predefined_ = directives; }

    /// Compiles the source as it stands.
    Outcome compile(const CompileOptions& options);
    /// Expands the source's macros and includes. The output is GLSL 4.60, whatever version the
    /// source has, with #line directives that lead back to its files.
    Outcome preprocess();
    /// Compiles text that is derived from the output of `preprocess`.
    Outcome compile(std::string_view expanded, const CompileOptions& options);

    /// Returns a directive after which lines count as those of generated code with this name.
    std::string start_of(std::string_view name);
    /// Formats a fault in text that is derived from the output of `preprocess`.
    std::string describe(const SourceFault& fault) const;
    /// Replaces the names by which glslang knows the files, in a module's OpStrings.
    void restore_file_names(spirv::Module& module) const;
    /// Returns whether `preprocess` has met an extension that only OpenGL has.
    bool has_opengl_extensions() const { return has_opengl_extensions_; }

private:
    class Includer;
    struct Input;

    Outcome run(std::string_view text, const std::string& defines, const CompileOptions& options);
    std::string prepared(std::string_view text);
    std::string name_of(std::size_t file) const;
    std::string messages_in(std::string_view log, std::string_view severity) const;

    const Source* source_;
    Stage stage_;
    std::string predefined_;
    /// The source's file, and those that it has included.
    std::vector<std::filesystem::path> paths_;
    bool has_opengl_extensions_ = false;
};

}  // namespace pumice::compile::glsl
