#include "compile/slang/hlsl/adapter.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "compile/slang/derivatives.hpp"
#include "compile/slang/hlsl/arithmetic.hpp"
#include "compile/slang/hlsl/repairs.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace pumice::compile::hlsl {
namespace {

using text::cat;

constexpr std::string_view module_prefix = "pumice_";

bool is_same_file(const fs::path& a, const fs::path& b) {
    std::error_code ignored;
    return fs::absolute(a, ignored).lexically_normal() ==
           fs::absolute(b, ignored).lexically_normal();
}

bool is_pragma(const Message& message, std::string_view name) {
    return message.code == Code::unknown_pragma && message.quoted(0) == cat("#pragma ", name);
}

bool is_counter_call(const Text& text, std::size_t at) {
    return text[at - 1] == "." && is_one_of(text[at].text, "IncrementCounter DecrementCounter");
}

/// Returns whether a token is a number in a `#pragma warning` that names Slang's warning of lossy
/// conversions.
bool names_conversion_warning(const Text& text, std::size_t at) {
    return text[at].directive && text[*text[at].directive + 2] == "warning" &&
           text[at] == cat(static_cast<int>(Code::lossy_conversion));
}

bool disables_warnings(std::string_view argument) {
    return argument == "-warnings-disable" || argument.starts_with("-Wno-");
}

}  // namespace

bool is_added_module(std::string_view file) {
    const std::string name = fs::path(file).filename().string();
    return name == cat(module_prefix, "arithmetic") || name == cat(module_prefix, "counters");
}

Adapter::Adapter(const Source& source) : original_(&source), adapted_(source) {
    Text& text = files_.try_emplace("", source.text).first->second;
    if (respell_bounded_loops(text)) adapted_.text = text.edited();
}

const std::string* Adapter::file(const std::string& path, const std::string* content) {
    if (path.ends_with(".slang-module")) return content;
    Text& text = files_.try_emplace(path, *content).first->second;
    respell_bounded_loops(text);
    // A module of the user's sees only what it imports itself.
    return &served_.emplace_back(cat(text.edited(), path.ends_with(".slang") ? imports() : ""));
}

std::string Adapter::imports() const {
    std::string lines;
    for (const auto& [name, text] : modules()) lines += cat("\n\nimport ", name, ";\n");
    return lines;
}

std::map<std::string, std::string> Adapter::modules() const {
    // The shader's macros apply to every module of a session.
    std::string undefined;
    const auto undefine = [&](std::string_view macro) {
        undefined += cat("#undef ", macro.substr(0, macro.find_first_of("=(")), "\n");
    };
    for (const auto& [name, value] : original_->options.defines) undefine(name);
    std::string_view previous;
    for (const std::string_view argument : original_->options.slang.arguments) {
        if (std::exchange(previous, argument) == "-D") undefine(argument);
        if (argument.starts_with("-D") && argument.size() > 2) undefine(argument.substr(2));
    }

    std::map<std::string, std::string> texts;
    const auto add = [&](std::string_view name) {
        texts[cat(module_prefix, name)] =
            cat(undefined, embedded(cat("compile/slang/", name, ".slang")));
    };
    if (has_arithmetic_) add("arithmetic");
    if (has_counters_) add("counters");
    return texts;
}

std::optional<Adapter::Site> Adapter::site_of(const Message& message) const {
    const fs::path main = original_->path.empty() ? fs::path(original_->name) : original_->path;
    for (const auto& [path, text] : files_) {
        if (message.line == 0 || !is_same_file(message.file, path.empty() ? main : fs::path(path)))
            continue;
        if (const auto place = text.locate(message.line, message.column)) return Site{path, *place};
    }
    return {};
}

bool Adapter::has_token(bool (*is_wanted)(const Text&, std::size_t)) const {
    for (const auto& [path, text] : files_) {
        for (std::size_t i = 0; i < text.size(); ++i) {
            if (is_wanted(text, i)) return true;
        }
    }
    return false;
}

bool Adapter::define(const std::string& name, const std::string& value) {
    return adapted_.options.defines.emplace(name, value).second;
}

bool Adapter::adapt(std::string_view output, bool failed) {
    bool changed = failed && add_counters(output);
    if (is_hlsl()) {
        const std::vector<Message> messages = parse_messages(output);

        changed |= follow_pack_matrix(messages);
        changed |= failed && repair(messages);
        // This comes last, so that no other error hides a mismatch.
        if (!changed && !has_arithmetic_ && needs_arithmetic(messages)) {
            add_arithmetic(messages);
            changed = true;
        }
    }
    if (!changed) return false;
    adapted_.text = files_.at("").edited() + imports();
    return true;
}

bool Adapter::add_counters(std::string_view errors) {
    bool changed = false;
    if (has_token(is_counter_call)) {
        // An extension cannot override Slang's own methods of these names.
        for (const char* name : {"IncrementCounter", "DecrementCounter"})
            changed |= define(name, cat(module_prefix, name));
    }
    if (errors.find(unplaced_counter) != std::string_view::npos) {
        for (const char* name : {"AppendStructuredBuffer", "ConsumeStructuredBuffer"})
            changed |= define(name, "RWStructuredBuffer");
    }
    has_counters_ |= changed;
    return changed;
}

void Adapter::add_arithmetic(const std::vector<Message>& messages) {
    has_arithmetic_ = true;
    define("msad4", cat(module_prefix, "msad4"));
    for (const Message& error : messages) {
        const std::optional<Site> site = site_of(error);
        if (site && may_lack_truncation(error)) mismatches_.push_back(*site);
    }
    // `check` depends on Slang's warning of each truncation, so nothing may turn that off.
    std::vector<std::string>& arguments = adapted_.options.slang.arguments;
    std::string previous;
    std::erase_if(arguments, [&](const std::string& it) {
        return std::exchange(previous, it) == "-warnings-disable" || disables_warnings(it);
    });
    for (auto& [path, text] : files_) {
        for (std::size_t i = 0; i < text.size(); ++i) {
            if (names_conversion_warning(text, i)) text.replace(i, "0");
        }
    }
}

bool Adapter::needs_arithmetic(const std::vector<Message>& messages) const {
    const bool hides_operators = has_token(is_operator_in_macro);
    const auto shows_need = [&](const Message& message) {
        const std::optional<Site> site = site_of(message);
        if (!is_rounding(message)) return may_lack_truncation(message);
        // Code that comes from a define, or follows a #line, cannot be looked at.
        return !site || hides_operators || may_be_operand(files_.at(site->path), site->place.token);
    };
    if (has_token(may_divide_by_unsigned)) return true;
    // With the warning turned off, nothing would show the need.
    return std::ranges::any_of(messages, shows_need) || has_token(names_conversion_warning) ||
           std::ranges::any_of(original_->options.slang.arguments, disables_warnings) ||
           std::ranges::any_of(files_,
                               [](const auto& it) { return calls_replaced_intrinsic(it.second); });
}

bool Adapter::repair(const std::vector<Message>& messages) {
    std::vector<std::pair<const Message*, Site>> errors;
    std::vector<Site> indices;
    for (const Message& message : messages) {
        std::optional<Site> site = site_of(message);
        if (site && (is_rounding(message) || is_truncation(message)) &&
            is_one_of(message.quoted(1), "int uint")) {
            indices.push_back(*site);
        }
        if (site && message.severity == "error") errors.emplace_back(&message, std::move(*site));
    }
    // After an error of syntax, the other messages mislead.
    bool changed = false;
    for (auto& [path, text] : files_) changed |= respell(text);
    if (changed) return true;

    std::map<std::pair<std::string, std::string_view>, std::set<std::size_t>> undefined;
    for (const auto& [error, site] : errors) {
        Text& text = files_.at(site.path);
        const std::size_t token = site.place.token;
        if (error->code == Code::include_not_found) changed |= make_include_relative(text, token);
        if (error->code == Code::initializer_not_constant) changed |= make_variable(text, token);
        if (error->code != Code::undefined_identifier) continue;
        const std::string name(error->quoted(0));
        if (const std::optional<std::string> type = type_for(name)) {
            changed |= define(name, *type);
        } else if (text[token] == name) {
            undefined[{site.path, text[token].text}].insert(token);
        }
    }
    if (changed) return true;
    for (const auto& [key, uses] : undefined)
        changed |= hoist_loop_variable(files_.at(key.first), uses);
    if (changed) return true;

    for (const Site& site : indices)
        changed |= convert_index(files_.at(site.path), site.place.token);
    if (changed) return true;

    for (const auto& [error, site] : errors) {
        if (error->code == Code::assignment_to_constant ||
            error->code == Code::argument_not_writable ||
            error->code == Code::method_needs_writable) {
            changed |= mark_as_mutating(files_.at(site.path), site.place.token);
        }
    }
    return changed;
}

// Slang has one order of matrices for a whole shader, so the pragma can be followed only if it
// applies to all of them.
bool Adapter::follow_pack_matrix(const std::vector<Message>& messages) {
    bool by_rows = false;
    for (const Message& message : messages) {
        const std::optional<Site> site = site_of(message);
        if (!site || !is_pragma(message, "pack_matrix")) continue;
        const Text& text = files_.at(site->path);
        const std::size_t token = site->place.token;
        bool is_partial = by_rows && text[token + 2] != "row_major";
        if (!by_rows && text[token + 2] == "row_major") {
            by_rows = true;
            for (std::size_t i = 0; i < token; ++i) {
                const std::string_view word = text[i].text;
                is_partial |= word.size() - scalar_name(word).size() == 3 && !text[i].directive;
            }
        }
        if (!is_partial) continue;
        throw CompileError(describe(site->path, token,
                                    "'#pragma pack_matrix' must apply to the whole shader. Write "
                                    "the order in each declaration: row_major float4x4 m;"));
    }
    if (!by_rows || std::exchange(is_row_major_, true)) return false;
    adapted_.options.slang.arguments.emplace_back("-matrix-layout-row-major");
    return true;
}

std::string Adapter::describe(const std::string& path, std::size_t token,
                              std::string message) const {
    const auto [line, column] = files_.at(path).position_of(token);
    return original_->describe({path, line, column, std::move(message)});
}

void Adapter::check(std::string_view warnings) const {
    if (!is_hlsl()) return;
    Context context;
    for (const auto& [path, text] : files_) {
        context.files.push_back(&text);
        for (std::size_t i = 0; i < text.size(); ++i) {
            if (text[i] == "struct") context.structs.insert(text[i + 1].text);
        }
    }
    for (const auto& [path, text] : files_) {
        if (const std::optional<std::size_t> cast = find_scalar_cast(text, context.structs)) {
            const std::string_view name = text[*cast + 1].text;
            throw CompileError(describe(
                path, *cast,
                cat("Slang casts only 0 to a struct or an array as HLSL does. List the members: ",
                    name, text[*cast + 2] == "[" ? " value[]" : " value", " = {a, b};")));
        }
    }
    const auto check_place = [&](const Site& site, Finding finding) {
        const std::optional<std::string> place =
            misplaced_truncation(files_.at(site.path), site.place.token, finding, context);
        if (!place) return;
        throw CompileError(
            describe(site.path, site.place.token,
                     cat("Slang cannot truncate or spread a vector as HLSL does in ", *place,
                         ". Write the components that are meant: v.x, v.y or v.xyz")));
    };
    for (const Site& site : mismatches_) check_place(site, Finding::rejected);
    for (const Message& warning : parse_messages(warnings)) {
        if (!is_truncation(warning)) continue;
        const std::optional<Site> site = site_of(warning);
        if (!site) {
            throw CompileError(
                cat(warning.file, ":", warning.line, ": error: cannot truncate this '",
                    warning.quoted(0),
                    "' in code from a #line or a define. Write a swizzle, such as v.xyz."));
        }
        check_place(*site, Finding::truncated);
    }
}

std::string Adapter::advice_for(const Message& error, const Site& site) const {
    const Text& text = files_.at(site.path);
    const std::size_t token = site.place.token;
    const std::string_view name = error.quoted(0);
    if (error.code == Code::undefined_identifier && is_loop_variable(text, name)) {
        return cat("To use a loop's variable after the loop, declare it first: int ", name,
                   "; for (", name, " = 0; ...)");
    }
    if (error.code == Code::argument_not_writable) {
        return "Slang passes to an 'out' parameter only a variable of the same type. If the types "
               "differ, pass a copy: T copy = value; f(copy); value = copy;";
    }
    if (error.code == Code::member_of_type) {
        return cat(
            "Slang has no Base::method(). Give the base's method a name that the derived "
            "struct lacks, and call that: Base",
            error.quoted(1), "(...);");
    }
    if (error.code == Code::type_mismatch && name == "bool" && error.says("vector<"))
        return "A condition is a scalar. Write any(v), all(v) or v.x.";
    for (std::size_t i = token; i + 4 > token && i < text.size(); --i) {
        if (text[i] != "template") continue;
        return "Slang has generics in place of templates. Write T f<T : IArithmetic>(T x) {...}, "
               "or an overload for each type.";
    }
    return {};
}

std::string Adapter::explain(std::string_view output) const {
    std::string result;
    std::set<std::string> given;
    for (const Message& message : parse_messages(output)) {
        if (message.severity == "note" && is_added_module(message.file)) continue;
        if (is_hlsl() && (is_pragma(message, "kernel") || is_pragma(message, "pack_matrix")))
            continue;
        const std::optional<Site> site = site_of(message);
        if (site && site->place.is_on_edited_line) {
            result +=
                original_->describe({site->path, message.line, site->place.column,
                                     std::string(message.sentence), std::string(message.severity)});
            result += '\n';
        } else {
            result += message.whole;
        }
        if (!site || !is_hlsl() || message.severity != "error") continue;
        const std::string advice = advice_for(message, *site);
        if (!advice.empty() && given.insert(advice).second)
            result += cat(result.ends_with('\n') ? "" : "\n", "help: ", advice, "\n");
    }
    return result;
}

}  // namespace pumice::compile::hlsl
