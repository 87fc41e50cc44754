#include "testfile/parse/directives.hpp"

#include <algorithm>
#include <span>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::testfile {
namespace {

using text::cat;
using Words = std::vector<std::string>;

/// Returns whether `word` is in `list`, whose items each have a space on both sides.
bool among(std::string_view list, std::string_view word) {
    return list.find(cat(" ", word, " ")) != std::string_view::npos;
}

// The words that Slang's runner knows and pumice does not act on. Listing them lets any other word
// be reported as a misspelling.
constexpr std::string_view other_commands =
    " SIMPLE SIMPLE_EX SIMPLE_LINE INTERPRET DISPATCHER REFLECTION CPU_REFLECTION"
    " COMMAND_LINE_SIMPLE COMPARE_HLSL COMPARE_DXIL COMPARE_HLSL_RENDER"
    " COMPARE_HLSL_CROSS_COMPILE_RENDER COMPARE_HLSL_GLSL_RENDER HLSL_COMPUTE"
    " COMPARE_RENDER_COMPUTE COMPARE_GLSL CROSS_COMPILE CPP_COMPILER_EXECUTE"
    " CPP_COMPILER_SHARED_LIBRARY CPP_COMPILER_COMPILE PERFORMANCE_PROFILE COMPILE COMPILE_TARGET"
    " DOC LANG_SERVER EXECUTABLE ";
constexpr std::string_view other_apis =
    " -cpu -cuda -llvm -dx11 -d3d11 -dx12 -d3d12 -mtl -metal -wgpu -webgpu -cpp -cxx -c ";
constexpr std::string_view other_pipelines = " -graphics -gcompute -rt -mesh -task ";
constexpr std::string_view ignored_arguments =
    " -vk -vulkan -compute -slang -hlsl -glsl -shaderobj -g0 -skip-spirv-validation"
    " -emit-spirv-directly -enable-debug-layers -use-dxbc -dx12-experimental ";

/// Consumes a list such as "(a, b)", if `text` starts with one, and returns its items.
Words take_list(std::string_view& text) {
    if (!take(text, "(")) return {};
    const std::size_t end = text.find(')');
    if (end == std::string_view::npos) throw Error("a ')' is missing.");
    Words items = split(text.substr(0, end), ",");
    text.remove_prefix(end + 1);
    return items;
}

/// Splits at blanks outside double quotes, and replaces $dirname with `folder`.
Words split_arguments(std::string_view text, const std::string& folder) {
    Words words;
    while (!(text = trim(text)).empty()) {
        std::string word;
        bool quoted = false;
        while (!text.empty() && (quoted || (text[0] != ' ' && text[0] != '\t'))) {
            if (take(text, "\"")) {
                quoted = !quoted;
            } else if (take(text, "$dirname")) {
                word += folder;
            } else {
                word += text[0];
                text.remove_prefix(1);
            }
        }
        if (quoted) throw Error("a closing quote is missing.");
        words.push_back(std::move(word));
    }
    return words;
}

void read_keys(const Words& keys, Directive& directive) {
    for (const std::string& key : keys) {
        const Words parts = split(key, "=");
        if (parts.size() != 2 || (parts[0] != "filecheck-buffer" && parts[0] != "filecheck")) {
            throw Error(cat("'", excerpt(key),
                            "' is neither filecheck-buffer=PREFIX nor filecheck=PREFIX."));
        }
        std::string& prefix =
            parts[0] == "filecheck" ? directive.message_prefix : directive.buffer_prefix;
        if (!prefix.empty()) throw Error(cat(parts[0], " is given twice. A test has one prefix."));
        prefix = parts[1];
    }
}

std::array<std::uint64_t, 3> parse_workgroups(std::string_view text) {
    const Words parts = split(text, ",");
    std::array<std::uint64_t, 3> counts{};
    std::uint64_t total = 1;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        if (parts.size() == counts.size())
            counts[i] = parse_number<std::uint64_t>(parts[i]).value_or(0);
        if (counts[i] == 0 || counts[i] > max_workgroups / total) {
            throw Error(
                cat("-compute-dispatch takes three counts of at least 1, such as 4,1,1, and "
                    "at most ",
                    max_workgroups, " workgroups in all, not '", excerpt(text), "'."));
        }
        total *= counts[i];
    }
    return counts;
}

/// An ArgumentParser applies the arguments of a test line to its Directive.
class ArgumentParser {
public:
    ArgumentParser(std::span<const std::string> words, Directive& directive)
        : rest_(words), directive_(&directive) {}

    void read() {
        while (!rest_.empty()) read_one(next());
    }

private:
    const std::string& next() {
        const std::string& word = rest_.front();
        rest_ = rest_.subspan(1);
        return word;
    }

    const std::string& value_of(std::string_view option) {
        if (rest_.empty()) throw Error(cat(excerpt(option), " needs a value."));
        return next();
    }

    void compile_with(std::initializer_list<std::string> words) {
        directive_->compiler_arguments.insert(directive_->compiler_arguments.end(), words);
    }

    /// Reads "-Xtool A" or "-Xtool... A B -X.". Only the arguments for Slang are kept.
    void read_for_tool(const std::string& word) {
        const bool several = word.ends_with("...");
        const bool wanted = word == "-Xslang" || word == "-Xslang...";
        do {
            if (several && rest_.empty()) throw Error(cat(excerpt(word), " has no closing -X."));
            const std::string& value = value_of(word);
            if (several && value == "-X.") return;
            if (wanted) compile_with({value});
        } while (several);
    }

    void read_one(const std::string& word) {
        if (among(ignored_arguments, word)) return;
        if (word == "-output-using-type") {
            directive_->typed = true;
        } else if (word == "-no-default-entry-point") {
            directive_->default_entry = false;
        } else if (word == "-entry") {
            directive_->entry = value_of(word);
        } else if (word == "-compute-dispatch") {
            directive_->workgroups = parse_workgroups(value_of(word));
        } else if (word == "-render-feature" || word == "-render-features") {
            for (std::string& name : split(value_of(word), ",")) {
                directive_->features.push_back(std::move(name));
            }
        } else if (word == "-xslang" || word == "-compile-arg") {
            compile_with({value_of(word)});
        } else if (word.starts_with("-X")) {
            read_for_tool(word);
        } else if (word == "-profile") {
            compile_with({word, value_of(word)});
        } else if (word == "-capability" || word == "-capabilities") {
            for (const std::string& name : split(value_of(word), ",")) {
                compile_with({"-capability", name});
            }
        } else if (word == "-allow-glsl" || word == "-emit-spirv-via-glsl" ||
                   word.starts_with("-D") || word.starts_with("-I")) {
            compile_with({word});
        } else if (among(other_apis, word)) {
            throw Error(cat("the line names both -vk and ", word, ". Give each API its own line."));
        } else {
            const Words common{"-vk",     "-output-using-type", "-compute-dispatch",
                               "-entry",  "-profile",           "-render-feature",
                               "-Xslang", "-capability"};
            throw Error(
                cat("'", excerpt(word), "' is not an argument.", text::suggestion(word, common)));
        }
    }

    std::span<const std::string> rest_;
    Directive* directive_;
};

/// A Line is a directive whose arguments are not parsed yet. Whether it runs on Vulkan depends on
/// the file's other lines.
struct Line {
    Directive directive;
    Words arguments;
    bool names_vulkan = false;
};

/// Parses what follows "TEST". Returns whether the line asks for a compute dispatch.
bool read_line(std::string_view text, const TestFile& file, Line& line) {
    line.directive.categories = take_list(text);
    if (!take(text, ":")) throw Error("a ':' must come before the command.");
    text = trim(text);
    const std::string_view command = take_word(text);
    if (among(other_commands, command)) return false;
    if (command != "COMPARE_COMPUTE" && command != "COMPARE_COMPUTE_EX") {
        throw Error(cat("'", excerpt(command), "' is not a command. Use COMPARE_COMPUTE."));
    }
    read_keys(take_list(text), line.directive);
    if (!take(text, ":") && !text.empty()) throw Error("a ':' must come before the arguments.");

    const std::filesystem::path folder = file.path.parent_path();
    line.arguments = split_arguments(text, folder.empty() ? "." : folder.string());
    bool compute = command == "COMPARE_COMPUTE";
    for (const std::string& word : line.arguments) {
        if (word == "-compute") compute = true;
        if (among(other_pipelines, word)) compute = false;
        if (word == "-vk" || word == "-vulkan") line.names_vulkan = true;
        if (among(other_apis, word)) line.directive.other_api = word.substr(1);
    }
    if (line.names_vulkan) line.directive.other_api.clear();
    return compute;
}

}  // namespace

std::vector<Directive> parse_directives(const TestFile& file) {
    std::vector<Line> lines;
    std::uint32_t tests = 0;
    bool uses_vulkan = false;
    for (std::uint32_t i = 0; i < file.lines.size(); ++i) {
        std::string_view text = comment_of(file.lines[i]);
        std::string_view word = take_word(text);
        // Prose may start with the same words.
        if (word == "TEST_IGNORE_FILE" && (text.empty() || text.starts_with(':'))) return {};
        const bool disabled = take(word, "DISABLE_");
        if (word != "TEST" && word != "DIAGNOSTIC_TEST") {
            if (!disabled && text::lower(word) == "test" &&
                text.find(":COMPARE_COMPUTE") != std::string_view::npos)
                lines.push_back(
                    {.directive = {.line = i + 1, .problem = "TEST is spelled in capitals."}});
            continue;
        }
        if (!text.starts_with('(') && !text.starts_with(':') &&
            text.find("COMPARE_COMPUTE") == std::string_view::npos) {
            continue;
        }
        Line line{.directive = {.line = i + 1, .number = tests++}};
        if (disabled || word != "TEST") continue;
        bool compute = true;
        try {
            compute = read_line(text, file, line);
        } catch (const Error& error) {
            line.directive.problem = error.what();
        }
        uses_vulkan = uses_vulkan || line.names_vulkan;
        if (compute) lines.push_back(std::move(line));
    }

    std::vector<Directive> directives;
    for (auto& [directive, arguments, names_vulkan] : lines) {
        // A line that names no API is for Direct3D 11, and serves for Vulkan if no other does.
        if (directive.problem.empty() && uses_vulkan && !names_vulkan &&
            directive.other_api.empty()) {
            directive.other_api = "d3d11";
        }
        try {
            if (directive.other_api.empty()) ArgumentParser(arguments, directive).read();
        } catch (const Error& error) {
            directive.problem = error.what();
        }
        directives.push_back(std::move(directive));
    }
    return directives;
}

}  // namespace pumice::testfile
