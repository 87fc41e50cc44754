#include "compile/slang/hlsl/repairs.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "support/text.hpp"

namespace pumice::compile::hlsl {
namespace {

using text::cat;

bool respell_unsigned(Text& text, std::size_t at) {
    const std::string_view next = text[at + 1].text;
    if (scalar_name(next) == "int") return text.remove(at) && text.replace(at + 1, cat("u", next));
    return scalar_name(next) == "uint" ? text.remove(at) : text.replace(at, "uint");
}

/// Removes the block in `SamplerState name : register(s0) { ... }`, whose type is at `at`.
bool remove_sampler_state(Text& text, std::size_t at) {
    std::size_t open = at + 2;
    if (text[open] == ":") open = text.partner(open + 2).value_or(open) + 1;
    const std::optional<std::size_t> close = text.partner(open);
    if (!text[at + 1].is_name() || text[open] != "{" || !close) return false;
    bool changed = false;
    for (std::size_t i = open; i <= *close; ++i) changed |= !text[i].directive && text.remove(i);
    return changed;
}

/// A `for` that declares variables of a type whose name is one word.
struct Loop {
    std::size_t type = 0;
    /// The token of each variable's name.
    std::vector<std::size_t> names;
    /// The `{` of the block that it is in.
    std::size_t block = 0;
    /// Whether it is the body, with no braces, of another statement.
    bool is_body = false;
};

std::optional<Loop> loop_at(const Text& text, std::size_t at) {
    if (text[at] != "for" || text[at + 1] != "(" || text[at].directive) return {};
    const std::optional<std::size_t> block = text.enclosing(at);
    std::size_t type = at + 2;
    if (text[type] == "unsigned" && text[type + 2].is_name()) ++type;
    if (!block || !text[type].is_name() || !text[type + 1].is_name()) return {};
    std::size_t before = at - 1;
    while (text[before].directive || text[before] == "]")
        before = text[before].directive.value_or(text.partner(before).value_or(before)) - 1;
    Loop loop{type, {type + 1}, *block, is_one_of(text[before].text, ") else do")};
    for (std::size_t i = type + 2; i < text.size() && text[i] != ";"; ++i) {
        if (text[i] == "," && text.enclosing(i) == at + 1) loop.names.push_back(i + 1);
    }
    return loop;
}

std::vector<Loop> loops_that_declare(const Text& text, std::string_view name) {
    std::vector<Loop> loops;
    for (std::size_t i = 0; i < text.size(); ++i) {
        std::optional<Loop> loop = loop_at(text, i);
        if (loop && std::ranges::any_of(loop->names, [&](auto it) { return text[it] == name; }))
            loops.push_back(std::move(*loop));
    }
    return loops;
}

bool is_within(const Text& text, std::size_t token, std::size_t bracket) {
    return bracket < token && token < text.partner(bracket).value_or(0);
}

/// Returns whether a branch of an #if that `from` is in ends before `to`.
bool has_condition_between(const Text& text, std::size_t from, std::size_t to) {
    int depth = 0;
    for (std::size_t i = from; i < to; ++i) {
        if (text[i].directive != i) continue;
        const std::string_view directive = text[i + 1].text;
        if (depth == 0 && is_one_of(directive, "else elif endif")) return true;
        if (directive.starts_with("if")) ++depth;
        if (directive == "endif") --depth;
    }
    return false;
}

/// Returns the loops whose variable a use may mean: the nearest before it, and earlier ones if an
/// #if may leave that out.
std::vector<const Loop*> loops_for(const Text& text, const std::vector<Loop>& loops,
                                   std::size_t use) {
    std::vector<const Loop*> found;
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
        if (loop->type > use || !is_within(text, use, loop->block)) continue;
        found.push_back(&*loop);
        if (!has_condition_between(text, loop->type, use)) break;
    }
    return found;
}

/// Returns whether, between two tokens, a macro is used that declares `name` in a `for`.
bool has_macro_loop_between(const Text& text, std::string_view name, std::size_t from,
                            std::size_t to) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != "for" || text[at + 3] != name || !text[at].directive) continue;
        for (std::size_t i = from; i < to; ++i) {
            if (!text[i].directive && text[i] == text[*text[at].directive + 2].text) return true;
        }
    }
    return false;
}

}  // namespace

bool respell(Text& text) {
    bool changed = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const std::string_view word = text[i].text;
        if (word == "unsigned") changed |= respell_unsigned(text, i);
        if (word == "class" && text[i - 1] != "enum") changed |= text.replace(i, "struct");
        if (is_one_of(word, "SamplerState SamplerComparisonState sampler"))
            changed |= remove_sampler_state(text, i);
    }
    return changed;
}

std::optional<std::string> type_for(std::string_view name) {
    // A type of minimum precision may have more, and takes 32 bits in a buffer.
    static const std::map<std::string_view, std::string_view> scalars{
        {"dword", "uint"},   {"fixed", "float"},  {"min10float", "float"}, {"min16float", "float"},
        {"min12int", "int"}, {"min16int", "int"}, {"min16uint", "uint"}};
    if (name == "sampler") return "SamplerState";
    const auto found = scalars.find(scalar_name(name));
    if (found == scalars.end()) return {};
    return cat(found->second, name.substr(found->first.size()));
}

bool is_loop_variable(const Text& text, std::string_view name) {
    return !loops_that_declare(text, name).empty();
}

bool hoist_loop_variable(Text& text, const std::set<std::size_t>& uses) {
    const std::string_view name = text[*uses.begin()].text;
    const std::vector<Loop> loops = loops_that_declare(text, name);
    std::map<std::size_t, std::set<const Loop*>> by_block;
    for (const std::size_t use : uses) {
        const std::vector<const Loop*> found = loops_for(text, loops, use);
        for (const Loop* loop : found) {
            // Compilers disagree on whether a loop in another statement hides an earlier one.
            const auto is_rival = [&](const Loop& it) {
                return it.block == loop->block && it.type < loop->type;
            };
            if (loop->block != found[0]->block ||
                (loop->is_body && std::ranges::any_of(loops, is_rival)) ||
                has_macro_loop_between(text, name, loop->type, use)) {
                return false;
            }
            by_block[loop->block].insert(loop);
        }
    }

    bool changed = false;
    for (const auto& [block, hoisted] : by_block) {
        const Loop& first = **hoisted.begin();
        const auto type_of = [&](const Loop& loop) {
            return cat(text[loop.type - 1] == "unsigned" ? "u" : "", text[loop.type].text);
        };
        // A declaration must not capture a name that means something else before its loop.
        bool is_safe = uses.lower_bound(block) == uses.lower_bound(first.type);
        // Slang makes invalid code of a declaration before the first case of a switch.
        is_safe = is_safe && !is_one_of(text[block + 1].text, "case default");
        std::set<std::string_view> declared;
        for (const Loop* loop : hoisted) {
            is_safe = is_safe && type_of(*loop) == type_of(first);
            for (const std::size_t it : loop->names) {
                if (!declared.insert(text[it].text).second || text[it] == name) continue;
                for (std::size_t i = block; i < it; ++i)
                    is_safe = is_safe && text[i] != text[it].text;
            }
        }
        if (!is_safe) continue;
        for (const std::string_view it : declared)
            changed |= text.append(block, cat(type_of(first), " ", it, " = 0;"));
        for (const Loop* loop : hoisted) text.remove(loop->type);
    }
    return changed;
}

bool mark_as_mutating(Text& text, std::size_t token) {
    std::size_t body = token;
    for (auto outer = text.enclosing(body); outer; body = *outer, outer = text.enclosing(body)) {
        std::size_t head = *outer;
        while (text[head - 1].is_name() || is_one_of(text[head - 1].text, ": ,")) --head;
        if (text[*outer] != "{" || !is_one_of(text[head].text, "struct class")) continue;
        if (body == token || text[body] != "{" || text[body - 1] != ")") return false;
        const std::size_t name = text.partner(body - 1).value_or(body) - 1;
        std::size_t before = name;
        while (text[before].directive || !is_one_of(text[before].text, "; { }")) --before;
        if (text[before + 1] == "static" || !text.append(before, "[mutating]")) return false;
        // Slang lets any method call a mutating one of its own struct, and then loses the change.
        for (std::size_t i = 0; i < text.size(); ++i) {
            if (i != name && text[i] == text[name].text && text[i + 1] == "(" && text[i - 1] != ".")
                mark_as_mutating(text, i);
        }
        return true;
    }
    return false;
}

bool convert_index(Text& text, std::size_t token) {
    const std::optional<std::size_t> open = text.enclosing(token);
    if (!open || text[*open] != "[" || text[*open].directive) return false;
    const std::optional<std::size_t> close = text.partner(*open);
    return close && text.replace(*close, ").x)]") && text.append(*open, "int((");
}

bool make_variable(Text& text, std::size_t token) {
    for (std::size_t at = token; at < text.size() && text[at] != ";"; --at) {
        if (text[at] == "const" && text[at].directive == text[token].directive)
            return text.remove(at);
    }
    return false;
}

bool make_include_relative(Text& text, std::size_t token) {
    const std::string_view path = text[token].text;
    return path.starts_with("\"/") && text.replace(token, cat("\"", path.substr(2)));
}

std::optional<std::size_t> find_scalar_cast(const Text& text,
                                            const std::set<std::string_view>& structs) {
    constexpr std::string_view operators = "+ - * / % & | ^ << >> == != <= >= && ||";
    const auto is_declared_as_scalar = [&](std::size_t name) {
        const bool is_component = text[name + 1] == "." && text[name + 2].text.size() == 1;
        for (std::size_t i = name; i-- > 1;) {
            const std::string_view type = text[i - 1].text;
            if (text[i] != text[name].text || !text[i - 1].is_name() || type == "return") continue;
            return is_one_of(is_component ? scalar_name(type) : type, "float half int uint");
        }
        // A function that the file does not declare is taken for an intrinsic or a conversion.
        return text[name + 1] == "(";
    };
    // Returns where the value of the expression at `at` starts, inside brackets and after any
    // condition. Returns nothing if it is the result of an operator, and so no struct.
    const auto value_of = [&](std::size_t at) -> std::optional<std::size_t> {
        while (text[at] == "(" && !structs.contains(text[at + 1].text)) {
            const std::size_t open = at++, close = text.partner(open).value_or(open);
            bool has_operator = false;
            for (std::size_t i = at; i < close; ++i) {
                if (text.enclosing(i) != open) continue;
                if (text[i] == "?") at = i + 1;
                has_operator = i > at && (has_operator || is_one_of(text[i].text, operators));
            }
            if (has_operator) return {};
        }
        return at;
    };
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] != "(" || (text[i - 1].is_name() && text[i - 1] != "return")) continue;
        const std::string_view type = text[i + 1].text;
        const bool is_struct = structs.contains(type);
        const bool is_array = text[i + 2] == "[" && text[i + 5] == ")" &&
                              (is_struct || is_one_of(scalar_name(type), "float half int uint"));
        if (!is_array && (!is_struct || text[i + 2] != ")")) continue;
        const std::optional<std::size_t> value = value_of(is_array ? i + 6 : i + 3);
        if (!value) return i;
        std::size_t at = *value;
        const bool is_inverted = text[at] == "~";
        if (is_inverted || text[at] == "-") ++at;
        const bool is_zero =
            !is_inverted && text[at].text.find_first_of("123456789") == std::string_view::npos;
        // An array of scalars may be cast to an array, and is declared like a scalar.
        if (text[at].is_number() ? !is_zero
                                 : !is_array && text[at].is_name() && is_declared_as_scalar(at))
            return i;
    }
    return {};
}

}  // namespace pumice::compile::hlsl
