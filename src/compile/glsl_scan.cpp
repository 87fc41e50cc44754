#include "compile/glsl_scan.hpp"

#include <algorithm>
#include <vector>

#include "compile/languages.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

using text::is_word_letter;

/// Takes a word or any other single character from the front of `text`. Empty at its end.
std::string_view take_token(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
    const auto letters = std::ranges::find_if_not(text, is_word_letter) - text.begin();
    const std::string_view token = text.substr(0, std::max<std::size_t>(letters, 1));
    text.remove_prefix(token.size());
    return token;
}

/// What follows `#pragma name`, if the text has that.
std::optional<std::string> pragma(std::string_view text, std::string_view name) {
    if (text.find(name) == std::string_view::npos) return {};
    const std::string code = without_comments(text);
    for (std::string_view rest = code; !rest.empty();) {
        if (take_token(rest) == "#" && take_token(rest) == "pragma" && take_token(rest) == name) {
            return std::string(rest.substr(0, rest.find('\n')));
        }
    }
    return {};
}

}  // namespace

Version version_of(std::string_view text) {
    const std::string code = without_comments(text);
    std::string_view rest = code;
    if (take_token(rest) != "#" || take_token(rest) != "version") return {};
    const std::string_view before = std::string_view(code).substr(0, code.size() - rest.size());
    return {.number = text::number_in<std::uint32_t>(take_token(rest)).value_or(0),
            .line = static_cast<std::uint32_t>(std::ranges::count(before, '\n')) + 1};
}

std::string stage_pragma(std::string_view text) {
    const std::string arguments = pragma(text, "shader_stage").value_or("");
    std::string_view rest = arguments;
    return std::string(take_token(rest) == "(" ? take_token(rest) : "");
}

bool has_pragma_once(std::string_view text) { return pragma(text, "once").has_value(); }

bool is_macro_name(std::string_view name) {
    if (name.empty() || !is_word_letter(name[0]) || (name[0] >= '0' && name[0] <= '9'))
        return false;
    take_token(name);
    return name.empty() || (name.starts_with('(') && name.find_first_of(")\n") == name.size() - 1);
}

spirv::BooleanMembers boolean_members(std::string_view preprocessed) {
    spirv::BooleanMembers members;
    std::string_view previous;
    std::string_view owner;  // The word before the outermost open brace; ")" for a function.
    int braces = 0;
    int brackets = 0;
    bool declaring = false;
    while (!preprocessed.empty()) {
        const std::string_view token = take_token(preprocessed);
        if (token == "#") {
            preprocessed.remove_prefix(std::min(preprocessed.find('\n'), preprocessed.size()));
            continue;
        }
        if (token == "{" && braces++ == 0) owner = previous;
        if (token == "}") --braces;
        if (token == "(" || token == "[") ++brackets;
        if (token == ")" || token == "]") --brackets;
        previous = token;
        if (braces != 1 || brackets != 0 || owner == ")" || token.empty()) continue;

        if (token == "bool" || token == "bvec2" || token == "bvec3" || token == "bvec4") {
            declaring = true;
        } else if (token == ";") {
            declaring = false;
        } else if (declaring && is_word_letter(token[0])) {
            members.emplace(owner, token);
        }
    }
    return members;
}

Resources resources_in(std::string_view preprocessed) {
    Resources resources;
    std::string_view previous;
    std::string_view storage;
    std::vector<std::string_view> words;
    bool placed = false;
    while (!preprocessed.empty()) {
        const std::string_view token = take_token(preprocessed);
        if (token == "=" && text::lower(previous) == "binding") placed = true;
        if (token == "uniform" || token == "buffer") storage = token;
        // A name is followed by one of these.
        if (!storage.empty() && (token == "{" || token == "[" || token == "," || token == ";"))
            words.push_back(previous);
        previous = token;
        if (token != "{" && token != "}" && token != ";") continue;

        for (const std::string_view word : words) {
            const Resource next{.position = resources.size()};
            resources.try_emplace({storage == "buffer", std::string(word)}, next)
                .first->second.placed |= placed;
        }
        words.clear();
        storage = {};
        placed = false;
    }
    return resources;
}

void move_to_token_start(Diagnostic& diagnostic, const Source& source) {
    const std::string& message = diagnostic.message;
    const std::size_t end = message.find("': ");
    const std::optional<std::string_view> line = source.line_of(diagnostic);
    if (!line || !message.starts_with('\'') || end == std::string::npos) return;
    const std::string token = message.substr(1, end - 1);
    const std::size_t at = line->rfind(token, diagnostic.column);
    if (at != std::string_view::npos) diagnostic.column = static_cast<std::uint32_t>(at) + 1;
}

}  // namespace pumice::compile::glsl
