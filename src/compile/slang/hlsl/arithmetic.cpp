#include "compile/slang/hlsl/arithmetic.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "compile/slang/hlsl/repairs.hpp"
#include "support/text.hpp"

namespace pumice::compile::hlsl {
namespace {

constexpr std::string_view arithmetic_assignments = "+= -= *= /= %=";
constexpr std::string_view assignments = "= += -= *= /= %= &= |= ^= <<= >>=";

/// Takes apart a type as Slang's messages spell it: {"float", "3"} for "vector<float,3>".
std::vector<std::string> parts_of(std::string_view type) {
    std::vector<std::string> parts = text::split(type, "<,>");
    if (parts.size() > 1) parts.erase(parts.begin());
    if (parts.empty()) parts.emplace_back();
    return parts;
}

bool is_numeric_type(std::string_view name) {
    return type_for(name) || is_one_of(scalar_name(name), "bool half float double int uint") ||
           scalar_name(name).ends_with("_t");
}

/// Returns the token before the operand, the argument or the right-hand side that `at` is in.
std::size_t token_before_expression(const Text& text, std::size_t at) {
    const std::optional<std::size_t> directive = text[at].directive;
    while (at-- > 0) {
        const Token& token = text[at];
        if (at == directive) break;
        if (token.directive != directive) continue;
        if (is_one_of(token.text, "( [ { ; return") || is_one_of(token.text, assignments)) break;
        if (is_one_of(token.text, ") ] }")) at = text.partner(at).value_or(at);
    }
    return at;
}

/// Returns whether a token is the `{` of an initializer list, which unlike a block has no `;`.
bool opens_list(const Text& text, std::size_t at) {
    if (text[at] != "{") return false;
    const std::size_t close = text.partner(at).value_or(at);
    while (at < close && text[at] != ";") ++at;
    return at == close;
}

/// If the expression at `at` is a name with any members, indices or arguments, and follows a cast,
/// returns the cast's type.
std::optional<std::string_view> cast_before(const Text& text, std::size_t at) {
    if (!text[at].is_name() && !is_one_of(text[at].text, "( [ .")) return {};
    for (; text[at - 1].is_name() || is_one_of(text[at - 1].text, ") ] ."); --at) {
        const std::optional<std::size_t> open = text.partner(at - 1);
        if (!open) continue;
        const Token& before = text[*open - 1];
        if (text[*open] == "(" && (text[at].is_name() || text[at] == "(") &&
            (!before.is_name() || before == "return")) {
            return text[*open + 1].text;
        }
        at = *open + 1;
    }
    return {};
}

/// Finds what an expression is part of. Macros hide that, so it follows them both ways: from a
/// macro's body to its uses, and from an argument to the body.
class ContextSearch {
public:
    ContextSearch(Finding finding, const Context& context)
        : is_truncated_(finding == Finding::truncated), context_(&context) {}

    std::optional<std::string> run(const Text& text, std::size_t token) && {
        visit(text, token);
        while (!pending_.empty()) {
            const auto [file, at] = pending_.back();
            pending_.pop_back();
            if (const char* place = examine(*file, at)) return place;
        }
        return {};
    }

private:
    void visit(const Text& text, std::size_t token) {
        if (seen_.emplace(&text, token).second) pending_.emplace_back(&text, token);
    }

    const char* examine(const Text& text, std::size_t at) {
        const std::size_t before = token_before_expression(text, at);
        const Token& callee = text[before - 1];
        const std::optional<std::string_view> cast = cast_before(text, at);
        if (cast &&
            (context_->structs.contains(*cast) || (is_truncated_ && is_numeric_type(*cast))))
            return "a cast";
        if (opens_list(text, before)) return "an initializer list";
        if (!is_truncated_ && is_one_of(text[before].text, "( [")) visit(text, before);
        if (text[before] == "#") visit_uses(text[before + 2].text);
        if (text[before] != "(") return nullptr;
        if (text[before - 2] == "define" || !callee.is_name() || callee == "return") {
            // These parentheses only group.
            visit(text, before);
        } else if (is_truncated_ && is_numeric_type(callee.text)) {
            return "a constructor";
        } else {
            visit_parameters(callee.text, argument_index(text, before, at));
        }
        return nullptr;
    }

    static std::size_t argument_index(const Text& text, std::size_t open, std::size_t at) {
        std::size_t index = 0;
        for (std::size_t i = open; i < at; ++i) {
            if (text[i] == "," && text.enclosing(i) == open) ++index;
        }
        return index;
    }

    void visit_uses(std::string_view macro) {
        for (const Text* file : context_->files) {
            for (std::size_t i = 0; i < file->size(); ++i) {
                if ((*file)[i] == macro && (*file)[i - 1] != "define") visit(*file, i);
            }
        }
    }

    /// If `macro` is one, visits the places in its body that take this argument.
    void visit_parameters(std::string_view macro, std::size_t argument) {
        for (const Text* file : context_->files) {
            const Text& text = *file;
            for (std::size_t name = 2; name < text.size(); ++name) {
                if (text[name] != macro || text[name].directive != name - 2) continue;
                const std::size_t close = text.partner(name + 1).value_or(name);
                const std::size_t parameter = name + 2 + (2 * argument);
                for (std::size_t i = close; text[i].directive == name - 2; ++i) {
                    if (text[i] == (parameter < close ? text[parameter].text : "__VA_ARGS__"))
                        visit(text, i);
                }
            }
        }
    }

    bool is_truncated_;
    const Context* context_;
    std::set<std::pair<const Text*, std::size_t>> seen_;
    std::vector<std::pair<const Text*, std::size_t>> pending_;
};

}  // namespace

bool may_lack_truncation(const Message& error) {
    const bool is_mismatch = error.code == Code::type_mismatch || error.code == Code::general;
    return error.severity == "error" && is_mismatch &&
           (error.says("vector<") || error.says("matrix<") || error.says("'operator[]'"));
}

bool is_rounding(const Message& warning) {
    return warning.code == Code::lossy_conversion &&
           is_one_of(parts_of(warning.quoted(0))[0], "half float double") &&
           parts_of(warning.quoted(1))[0].find("int") != std::string::npos;
}

bool may_be_operand(const Text& text, std::size_t token) {
    // Brackets may be those of a macro that stands for its argument.
    std::size_t before = token_before_expression(text, token);
    while (is_one_of(text[before].text, "( [")) before = token_before_expression(text, before);
    return text[token].directive || is_one_of(text[before].text, arithmetic_assignments);
}

bool is_operator_in_macro(const Text& text, std::size_t token) {
    return text[token].directive && is_one_of(text[token].text, arithmetic_assignments);
}

bool may_divide_by_unsigned(const Text& text, std::size_t token) {
    const Token& divisor = text[token + 1];
    const bool is_plain_number = divisor.is_number() && text[token + 2] == ";" &&
                                 divisor.text.find_first_of("uUxX") == std::string_view::npos;
    return is_one_of(text[token].text, "/= %=") && !is_plain_number;
}

bool calls_replaced_intrinsic(const Text& text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (is_one_of(text[i].text, "dst msad4") && text[i + 1] == "(") return true;
    }
    return false;
}

bool is_truncation(const Message& warning) {
    const std::vector<std::string> from = parts_of(warning.quoted(0));
    const std::vector<std::string> to = parts_of(warning.quoted(1));
    return warning.code == Code::lossy_conversion && from.size() > 1 &&
           !std::equal(from.begin() + 1, from.end(), to.begin() + 1, to.end());
}

std::optional<std::string> misplaced_truncation(const Text& text, std::size_t token,
                                                Finding finding, const Context& context) {
    return ContextSearch(finding, context).run(text, token);
}

}  // namespace pumice::compile::hlsl
