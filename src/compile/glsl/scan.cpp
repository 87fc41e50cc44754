#include "compile/glsl/scan.hpp"

#include <algorithm>
#include <vector>

#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {

using text::is_identifier_char;

std::string_view take_token(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
    std::size_t length = std::ranges::find_if_not(text, is_identifier_char) - text.begin();
    if (text.starts_with('"')) {
        for (++length; length < text.size() && text[length] != '"' && text[length] != '\n';
             ++length) {
            if (text[length] == '\\') ++length;
        }
        ++length;
    }
    const std::string_view token = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(token.size());
    return token;
}

namespace {

constexpr char hidden_backslash = '\x01', hidden_quote = '\x02';

/// Returns the length of the comment, the string literal or the character that `text` starts with.
std::size_t length_of_piece(std::string_view text) {
    if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
    if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
    return text.starts_with('"') ? take_token(text).size() : 1;
}

}  // namespace

Version version_of(std::string_view text) {
    const std::string code = without_comments(text);
    std::string_view rest = code;
    if (take_token(rest) != "#" || take_token(rest) != "version") return {};
    const std::string_view before = std::string_view(code).substr(0, code.size() - rest.size());
    rest = rest.substr(0, rest.find('\n'));
    const std::string_view number = take_token(rest), profile = take_token(rest);
    return {.number = text::parse_number<std::uint32_t>(number).value_or(0),
            .line = static_cast<std::uint32_t>(std::ranges::count(before, '\n')) + 1,
            .is_es = profile == "es",
            .is_compatibility = profile == "compatibility"};
}

std::string without_version(std::string_view text) {
    std::string result(text);
    if (version_of(text).line == 0) return result;
    std::size_t start = 0;
    while (start < text.size() && text[start] != '#') start += length_of_piece(text.substr(start));
    const std::size_t end = text.find_first_of("/\n", std::min(start, text.size()));
    return start < text.size() ? result.erase(start, end - start) : result;
}

std::string with_escapes_hidden(std::string_view text) {
    std::string result(text);
    for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
        end = std::min(start + length_of_piece(text.substr(start)), text.size());
        for (std::size_t at = start; text[start] == '"' && at + 1 < end; ++at) {
            if (text[at] != '\\' || text[at + 1] == '\n') continue;
            result[at++] = hidden_backslash;
            if (text[at] == '\\') result[at] = hidden_backslash;
            if (text[at] == '"') result[at] = hidden_quote;
        }
    }
    return result;
}

void restore_escapes(std::string& text) {
    std::ranges::replace(text, hidden_backslash, '\\');
    std::ranges::replace(text, hidden_quote, '"');
}

std::set<std::string> stage_pragmas(std::string_view text) {
    std::set<std::string> stages;
    if (text.find("shader_stage") == std::string_view::npos) return stages;
    const std::string code = without_comments(text);
    for (std::string_view rest = code; !rest.empty();) {
        if (take_token(rest) == "#" && take_token(rest) == "pragma" &&
            take_token(rest) == "shader_stage" && take_token(rest) == "(") {
            stages.emplace(take_token(rest));
        }
    }
    return stages;
}

std::optional<std::string> with_once_as_macro(std::string_view text, std::string_view macro) {
    std::string result;
    std::size_t copied = 0;
    for (std::size_t at = text.find('#'); at < text.size(); at = text.find('#', at + 1)) {
        const std::size_t end = std::min(text.find_first_of("#\n", at + 1), text.size());
        std::string_view rest = text.substr(at + 1, end - at - 1);
        if (take_token(rest) != "pragma" || take_token(rest) != "once") continue;
        result.append(text.substr(copied, at - copied)).append("#define ").append(macro);
        copied = end - rest.size();
    }
    if (copied == 0) return {};
    return result.append(text.substr(copied));
}

bool is_macro_name(std::string_view name) {
    if (name.empty() || !is_identifier_char(name[0]) || (name[0] >= '0' && name[0] <= '9'))
        return false;
    take_token(name);
    return name.empty() || (name.starts_with('(') && name.find_first_of(")\n") == name.size() - 1);
}

spirv::BooleanMembers boolean_members(std::string_view preprocessed) {
    spirv::BooleanMembers members;
    std::string_view previous;
    std::string_view owner;  // The token before the outermost open brace; ")" for a function.
    int braces = 0;
    int brackets = 0;
    bool declaring = false;
    bool uniform = false;
    while (!preprocessed.empty()) {
        const std::string_view token = take_token(preprocessed);
        if (token == "{" && braces++ == 0) owner = previous;
        if (token == "}") --braces;
        if (braces == 0 && (token == "uniform" || token == ";")) uniform = token == "uniform";
        if (braces == 0 && token == "struct") uniform = false;
        if (token == "(" || token == "[") ++brackets;
        if (token == ")" || token == "]") --brackets;
        previous = token;
        if (braces != 1 || brackets != 0 || owner == ")" || token.empty()) continue;

        if (token == "bool" || token == "bvec2" || token == "bvec3" || token == "bvec4") {
            declaring = true;
        } else if (token == ";") {
            declaring = false;
        } else if (declaring && is_identifier_char(token[0])) {
            members.insert({uniform, std::string(owner), std::string(token)});
        }
    }
    return members;
}

Resources resources_in(std::string_view preprocessed) {
    Resources resources;
    std::string_view previous;
    std::string_view storage;
    std::vector<std::string_view> words;
    bool has_binding = false;
    while (!preprocessed.empty()) {
        const std::string_view token = take_token(preprocessed);
        if (token == "=" && text::lower(previous) == "binding") has_binding = true;
        if (token == "uniform" || token == "buffer") storage = token;
        // The token before one of these may be a resource's name.
        if (!storage.empty() && (token == "{" || token == "[" || token == "," || token == ";"))
            words.push_back(previous);
        previous = token;
        if (token != "{" && token != "}" && token != ";") continue;

        for (const std::string_view word : words) {
            const Resource next{.position = resources.size()};
            resources.try_emplace({storage == "buffer", std::string(word)}, next)
                .first->second.has_binding |= has_binding;
        }
        words.clear();
        storage = {};
        has_binding = false;
    }
    return resources;
}

void move_to_token_start(Diagnostic& diagnostic, const Source& source) {
    const std::string& message = diagnostic.message;
    const std::size_t end = message.find("': ");
    const std::optional<std::string_view> line = source.line_of(diagnostic);
    if (!line || !message.starts_with('\'') || end == std::string::npos) return;
    const std::string token = message.substr(1, end - 1);
    // In rewritten text, the column may also be too small.
    std::size_t at = line->rfind(token, diagnostic.column);
    if (at == std::string_view::npos) at = line->find(token);
    if (at != std::string_view::npos) diagnostic.column = static_cast<std::uint32_t>(at) + 1;
}

}  // namespace pumice::compile::glsl
