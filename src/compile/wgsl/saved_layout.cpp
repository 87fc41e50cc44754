#include "compile/wgsl/saved_layout.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile::wgsl {
namespace {

/// A list of words and single marks, which are views of the code.
using Tokens = std::vector<std::string_view>;

/// Returns the length of the block comment at the start of the code. Such comments nest.
std::size_t comment_length(std::string_view code) {
    std::size_t at = 2;
    for (int depth = 1; depth > 0 && at < code.size();) {
        const std::string_view pair = code.substr(at, 2);
        const int change = (pair == "/*" ? 1 : 0) - (pair == "*/" ? 1 : 0);
        depth += change;
        at += change == 0 ? 1 : 2;
    }
    return at;
}

Tokens tokens_of(std::string_view code) {
    const auto in_word = [](char it) {
        return text::is_identifier_char(it) || static_cast<unsigned char>(it) > 127;
    };
    Tokens tokens;
    while (!code.empty()) {
        std::size_t length = 1;
        if (code.starts_with("//")) {
            length = code.find('\n');
        } else if (code.starts_with("/*")) {
            length = comment_length(code);
        } else if (static_cast<unsigned char>(code[0]) > ' ') {
            while (in_word(code[0]) && length < code.size() && in_word(code[length])) ++length;
            tokens.push_back(code.substr(0, length));
        }
        code.remove_prefix(std::min(length, code.size()));
    }
    return tokens;
}

/// The tokens between the braces of each struct that has @align, by the struct's name.
using Bodies = std::map<std::string_view, Tokens, std::less<>>;

Bodies aligned_structs(std::string_view code) {
    const Tokens tokens = tokens_of(code);
    const Tokens align{"@", "align"};
    Bodies bodies;
    for (auto it = tokens.begin(); std::distance(it, tokens.end()) > 3; ++it) {
        if (*it != "struct") continue;
        Tokens body(it + 3, std::find(it + 3, tokens.end(), "}"));
        if (!std::ranges::search(body, align).empty()) bodies[it[1]] = std::move(body);
    }
    return bodies;
}

/// Returns whether a part of the type, at any depth, is a struct that has @align.
bool holds_aligned(const Type& type, const Bodies& bodies) {
    const auto is_or_holds = [&](const Type& part) {
        return bodies.contains(part.name) || holds_aligned(part, bodies);
    };
    return type.element ? is_or_holds(*type.element)
                        : std::ranges::any_of(type.members, [&](const Member& it) {
                              return is_or_holds(*it.type);
                          });
}

/// The new text for each token that changes, by its position in the code.
using Edits = std::map<const char*, std::pair<std::size_t, std::string>, std::greater<>>;

/// Removes each @align and @size, and gives each member the size that reaches to the next.
void place_by_sizes(const Type& type, const Tokens& body, Edits& edits) {
    std::size_t member = 0;
    for (std::size_t at = 0; at + 1 < body.size(); ++at) {
        if (body[at] == "@" && (body[at + 1] == "align" || body[at + 1] == "size")) {
            for (int depth = 0;; ++at) {
                edits[body.at(at).data()] = {body[at].size(), ""};
                if (body[at] == "(") ++depth;
                if (body[at] == ")" && --depth == 0) break;
            }
        } else if (body[at + 1] == ":") {
            const std::uint64_t start = type.members.at(member++).offset;
            const std::uint64_t end =
                member < type.members.size() ? type.members[member].offset : type.size;
            edits[body[at].data()] = {0, text::cat(" @size(", end - start, ") ")};
        }
    }
}

}  // namespace

bool replace_innermost_aligns(std::string& code, std::span<const TypePtr> structs) {
    const Bodies bodies = aligned_structs(code);
    Edits edits;
    for (const TypePtr& type : structs) {
        const auto body = bodies.find(type->name);
        // A struct that ends in a runtime array cannot be inside another.
        if (body != bodies.end() && !type->members.back().type->runtime_length &&
            !holds_aligned(*type, bodies))
            place_by_sizes(*type, body->second, edits);
    }
    std::string edited = code;
    for (const auto& [start, edit] : edits)
        edited.replace(static_cast<std::size_t>(start - code.data()), edit.first, edit.second);
    code = std::move(edited);
    return !edits.empty();
}

}  // namespace pumice::compile::wgsl
