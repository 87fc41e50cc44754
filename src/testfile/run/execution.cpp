#include "testfile/run/execution.hpp"

#include <algorithm>

#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "pumice/kernel.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "testfile/check/checker.hpp"
#include "testfile/parse/directives.hpp"
#include "testfile/run/binder.hpp"
#include "testfile/run/features.hpp"

namespace pumice::testfile {
namespace {

using text::cat;

constexpr const char* default_entry_name = "computeMain";

bool is_slang(const fs::path& path) {
    const std::string extension = extension_of(path);
    return extension == ".slang" || extension == ".hlsl";
}

bool mentions_default_entry(std::string_view line) {
    line = line.substr(0, line.find("//"));
    while (!line.empty()) {
        const std::string_view word = take_word(line);
        if (word == default_entry_name) return true;
        if (word.empty()) line.remove_prefix(1);
    }
    return false;
}

/// Wraps the compiler's warnings as Slang's runner does, since rules are written for that text.
std::string message_text(std::string_view warnings) {
    return cat("result code = 0\nstandard error = {\n", warnings, "}\nstandard output = {\n}\n");
}

/// A Run carries out one Directive, and throws if the test fails or must be skipped.
class Run {
public:
    Run(const TestFile& file, const Directive& directive) : file_(&file), directive_(&directive) {}

    void operator()(const Device& device) const {
        // Parse everything first: a malformed test must fail even on a device that would skip it.
        if (!directive_->problem.empty()) fail(directive_->problem);
        Inputs inputs = parse_inputs(*file_);
        const std::vector<Rule> buffer_rules = rules_for(directive_->buffer_prefix);
        const std::vector<Rule> message_rules = rules_for(directive_->message_prefix);
        const std::optional<fs::path> expected = file_beside(".expected.txt");
        if (buffer_rules.empty() && !expected) {
            fail(cat("the test checks nothing. Add (filecheck-buffer=CHECK) and rules, or write ",
                     file_->path.filename().string(), ".expected.txt."));
        }
        require(device.info());

        const Shader shader = Shader::load(file_->path, shader_options(std::move(inputs.slang)));
        const Kernel kernel(shader,
                            {.entry = entry_of(shader),
                             .constants = extract_constants(inputs.values, shader.interface()),
                             .device = device});
        const Binder binder(*file_, inputs.values, kernel);
        const auto [x, y, z] = directive_->workgroups;
        kernel.dispatch(x, y, z);
        device.sync();

        const Dump dump = binder.dump(directive_->typed);
        if (dump.line_count() == 0) {
            fail("the test has no output to check. Mark a buffer that is not empty as 'out'.");
        }
        if (buffer_rules.empty()) {
            check_expected(TestFile::load(*expected), dump);
        } else {
            check_rules(*file_, buffer_rules, dump);
        }
        check_messages(shader.interface().warnings, message_rules);
    }

private:
    [[noreturn]] void fail(std::string_view message) const {
        file_->fail(directive_->line, message);
    }

    void require(const DeviceInfo& device) const {
        try {
            require_features(directive_->features, device);
        } catch (const FeatureError&) {
            throw;
        } catch (const Error& error) {
            fail(error.what());
        }
    }

    std::vector<Rule> rules_for(const std::string& prefix) const {
        if (prefix.empty()) return {};
        std::vector<Rule> rules = parse_rules(*file_, prefix);
        if (rules.empty()) fail(cat("the file has no '", excerpt(prefix), ":' rule."));
        return rules;
    }

    /// Returns FILE.N.suffix if that exists, where N is the test's number, or else FILE.suffix.
    std::optional<fs::path> file_beside(std::string_view suffix) const {
        const std::string name = file_->path.string();
        fs::path numbered = cat(name, ".", directive_->number, suffix);
        if (fs::exists(numbered)) return numbered;
        if (fs::exists(cat(name, suffix))) return cat(name, suffix);
        return std::nullopt;
    }

    ShaderOptions shader_options(SlangOptions slang) const {
        ShaderOptions options{.slang = std::move(slang)};
        std::vector<std::string>& arguments = options.slang.arguments;
        for (const std::string& argument : directive_->compiler_arguments) {
            std::string_view rest = argument;
            if (rest.size() > 2 && take(rest, "-D")) {
                const std::size_t sign = rest.find('=');
                // With no value, slangc defines a macro as empty, and GLSL's compilers as 1.
                const char* default_text = is_slang(file_->path) ? "" : "1";
                options.defines[std::string(rest.substr(0, sign))] =
                    sign == std::string_view::npos ? default_text : rest.substr(sign + 1);
            } else if (rest.size() > 2 && take(rest, "-I")) {
                options.include_dirs.emplace_back(rest);
            } else {
                arguments.push_back(argument);
            }
        }
        if (is_slang(file_->path)) {
            add_slang_defaults(options);
        } else if (!arguments.empty()) {
            fail(cat("'", excerpt(arguments[0]), "' is only for Slang and HLSL."));
        }
        return options;
    }

    void add_slang_defaults(ShaderOptions& options) const {
        options.defines.insert({{"__SLANG__", "1"}, {"__HLSL__", "1"}});
        std::vector<std::string>& arguments = options.slang.arguments;
        const auto add_unless = [&](std::string_view given, const char* argument) {
            const auto matches = [&](const std::string& one) { return one.starts_with(given); };
            if (std::ranges::none_of(arguments, matches)) arguments.emplace_back(argument);
        };
        add_unless("-O", "-O0");
        add_unless("-matrix-layout-", "-matrix-layout-row-major");

        if (!directive_->entry.empty()) {
            options.slang.entry_points = {directive_->entry};
        } else if (directive_->default_entry &&
                   std::ranges::any_of(file_->lines, mentions_default_entry)) {
            options.slang.entry_points = {default_entry_name};
        }
    }

    std::string entry_of(const Shader& shader) const {
        if (!directive_->entry.empty() && !is_slang(file_->path)) return directive_->entry;
        const std::vector<EntryPoint>& entries = shader.interface().entry_points;
        const bool has_default =
            std::ranges::find(entries, default_entry_name, &EntryPoint::name) != entries.end();
        return has_default ? default_entry_name : "";
    }

    void check_messages(const std::string& warnings, const std::vector<Rule>& rules) const {
        const Dump messages(message_text(warnings));
        if (!rules.empty()) return check_rules(*file_, rules, messages);
        if (const std::optional<fs::path> path = file_beside(".expected")) {
            TestFile expected = TestFile::load(*path);
            for (std::string& line : expected.lines) line = collapse_blanks(line);
            return check_expected(expected, messages);
        }
        if (!warnings.empty()) {
            fail(cat("the compiler warns, and no filecheck=PREFIX rule expects that:\n", warnings));
        }
    }

    const TestFile* file_;
    const Directive* directive_;
};

}  // namespace

Verdict execute(const fs::path& path, std::uint32_t line, const Device& device) {
    try {
        const TestFile file = TestFile::load(path);
        const std::vector<Directive> directives = parse_directives(file);
        const auto directive = std::ranges::find(directives, line, &Directive::line);
        if (directive == directives.end()) file.fail(line, "there is no test on this line.");
        const std::uint64_t earlier_messages = validation_messages();
        Run(file, *directive)(device);
        if (validation_messages() != earlier_messages)
            file.fail(line, "Vulkan validation found a fault.");
        return {};
    } catch (const FeatureError& error) {
        return {TestOutcome::skipped, error.what()};
    } catch (const DeviceError& error) {
        return {TestOutcome::failed, error.what(), true};
    } catch (const std::exception& error) {
        return {TestOutcome::failed, error.what()};
    }
}

}  // namespace pumice::testfile
