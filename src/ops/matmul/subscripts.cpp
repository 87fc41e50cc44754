#include "ops/matmul/subscripts.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

/// Returns the length of the token that `code` starts with.
std::size_t token_length(std::string_view code) {
    if (text::is_identifier_char(code[0])) {
        return std::ranges::find_if_not(code, text::is_identifier_char) - code.begin();
    }
    for (const std::string_view mark : {"&&", "||", "++", "--"}) {
        if (code.starts_with(mark)) return mark.size();
    }
    return 1;
}

/// A Brackets pairs up the round and square brackets of a list of tokens.
class Brackets {
public:
    explicit Brackets(std::span<const Token> tokens) : tokens_(tokens), partners_(tokens.size()) {
        std::vector<std::size_t> open;
        for (std::size_t at = 0; at < tokens.size(); ++at) {
            partners_[at] = at;
            if (tokens[at] == "(" || tokens[at] == "[") open.push_back(at);
            if (!open.empty() && tokens[at] == (tokens[open.back()] == "(" ? ")" : "]")) {
                std::swap(partners_[at], partners_[open.back()]);
                open.pop_back();
            }
        }
    }

    bool opens(std::size_t at) const { return partners_[at] > at; }
    bool closes(std::size_t at) const { return partners_[at] < at; }

    /// Returns whether a closing square bracket is part of a type, as in `float[2](a, b)`.
    bool is_in_constructor(std::size_t close) const {
        std::size_t next = close + 1;
        while (next < tokens_.size() && tokens_[next] == "[") next = partners_[next] + 1;
        return next < tokens_.size() && tokens_[next] == "(";
    }

    Subscript subscript_ending_at(std::size_t close) const {
        Subscript subscript{.start = partners_[close], .open = partners_[close], .close = close};
        // The array is a postfix expression, which has no operator but `.` outside of brackets.
        while (subscript.start > 0) {
            const std::size_t before = subscript.start - 1;
            if (!closes(before) && tokens_[before] != "." &&
                !text::is_identifier_char(tokens_[before][0]))
                break;
            subscript.start = partners_[before];
        }
        // Peel subscripts and parentheses off it, to find a name.
        std::size_t first = subscript.start, end = subscript.open;
        while (end > first && closes(end - 1)) {
            if (tokens_[end - 1] == "]") {
                end = partners_[end - 1];
                ++subscript.axis;
            } else if (partners_[end - 1] == first) {
                ++first;
                --end;
            } else {
                break;
            }
        }
        if (end == first + 1) subscript.name = tokens_[first];
        return subscript;
    }

private:
    std::span<const Token> tokens_;
    /// The position of each bracket's partner. Any other token has its own position.
    std::vector<std::size_t> partners_;
};

/// A Linear is a constant plus a multiple of each of `position_names`.
struct Linear {
    std::int64_t constant = 0;
    std::array<std::int64_t, 3> factors{};

    bool is_constant() const { return factors == std::array<std::int64_t, 3>{}; }
};

/// A LinearParser evaluates sums and products of integers and of the built-in names. It gives up on
/// anything else, and on a coefficient that is too large for an int.
class LinearParser {
public:
    LinearParser(std::span<const Token> tokens, const ProductLengths& lengths)
        : rest_(tokens), lengths_(lengths) {}

    std::optional<Linear> parse() && {
        const std::optional<Linear> whole = sum();
        return rest_.empty() ? whole : std::nullopt;
    }

private:
    bool take(std::string_view token) {
        if (rest_.empty() || rest_[0] != token) return false;
        rest_ = rest_.subspan(1);
        return true;
    }

    /// Returns a + b * scale.
    static std::optional<Linear> add(Linear a, const Linear& b, std::int64_t scale) {
        const auto fits = [](std::int64_t number) {
            return std::abs(number) <= std::numeric_limits<std::int32_t>::max();
        };
        a.constant += b.constant * scale;
        for (std::size_t axis = 0; axis < a.factors.size(); ++axis)
            a.factors[axis] += b.factors[axis] * scale;
        return fits(a.constant) && std::ranges::all_of(a.factors, fits) ? std::optional(a)
                                                                        : std::nullopt;
    }

    std::optional<Linear> sum() {
        std::optional<Linear> left = term();
        while (left) {
            const bool plus = take("+");
            if (!plus && !take("-")) break;
            const std::optional<Linear> right = term();
            left = right ? add(*left, *right, plus ? 1 : -1) : std::nullopt;
        }
        return left;
    }

    std::optional<Linear> term() {
        std::optional<Linear> left = factor();
        while (left && take("*")) {
            const std::optional<Linear> right = factor();
            if (!right || (!left->is_constant() && !right->is_constant())) return {};
            left = left->is_constant() ? add({}, *right, left->constant)
                                       : add({}, *left, right->constant);
        }
        return left;
    }

    std::optional<Linear> factor() {
        if (take("-")) {
            const std::optional<Linear> operand = factor();
            return operand ? add({}, *operand, -1) : std::nullopt;
        }
        if (take("(")) {
            const std::optional<Linear> inner = sum();
            return take(")") ? inner : std::nullopt;
        }
        if (take("rows")) return add({}, {.constant = 1}, static_cast<std::int64_t>(lengths_[0]));
        if (take("columns"))
            return add({}, {.constant = 1}, static_cast<std::int64_t>(lengths_[1]));
        for (std::size_t axis = 0; axis < position_names.size(); ++axis) {
            if (!take(position_names[axis])) continue;
            Linear position;
            position.factors[axis] = 1;
            return position;
        }
        if (rest_.empty()) return {};
        const Token token = rest_[0];
        const auto number = text::parse_number<std::int32_t>(token, token[0] == '0' ? 8 : 10);
        if (!number || !take(token)) return {};
        return Linear{.constant = *number};
    }

    std::span<const Token> rest_;
    ProductLengths lengths_;
};

}  // namespace

std::string without_comments(std::string expression) {
    for (const char* continuation : {"\\\r\n", "\\\n", "\\\r"})
        text::replace_all(expression, continuation, "");
    std::string code;
    for (std::string_view rest = expression; !rest.empty();) {
        std::size_t comment = 0;
        if (rest.starts_with("//")) {
            comment = std::min(rest.find_first_of("\r\n"), rest.size());
        } else if (rest.starts_with("/*") && rest.find("*/", 2) != std::string_view::npos) {
            comment = rest.find("*/", 2) + 2;
        }
        code += comment > 0 ? ' ' : rest[0];
        rest.remove_prefix(std::max<std::size_t>(comment, 1));
    }
    return code;
}

std::vector<Token> tokens_of(std::string_view code) {
    std::vector<Token> tokens;
    while (!code.empty()) {
        const Token token = code.substr(0, token_length(code));
        if (token.find_first_of(" \t\r\n\v\f") != 0) tokens.push_back(token);
        code.remove_prefix(token.size());
    }
    return tokens;
}

std::vector<Subscript> subscripts_of(std::span<const Token> tokens) {
    const Brackets brackets(tokens);
    std::vector<Subscript> subscripts;
    // A condition covers all that follows it, up to the end of the brackets that it is in.
    std::vector<bool> conditional{false};
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        const Token token = tokens[at];
        if (token == "?" || token == "&&" || token == "||") conditional.back() = true;
        if (brackets.opens(at)) conditional.push_back(conditional.back());
        if (!brackets.closes(at)) continue;
        conditional.pop_back();
        if (token != "]" || brackets.is_in_constructor(at)) continue;
        subscripts.push_back(brackets.subscript_ending_at(at));
        subscripts.back().conditional = conditional.back();
    }
    return subscripts;
}

std::optional<IndexRange> range_of(std::span<const Token> index, const ProductLengths& lengths) {
    constexpr std::size_t max_tokens = 256;  // This bounds the parser's recursion.
    if (index.size() > max_tokens) return {};
    const std::optional<Linear> linear = LinearParser(index, lengths).parse();
    if (!linear) return {};
    IndexRange range{linear->constant, linear->constant};
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
        const std::int64_t reach =
            linear->factors[axis] * static_cast<std::int64_t>(lengths[axis] - 1);
        (reach < 0 ? range.least : range.greatest) += reach;
    }
    return range;
}

}  // namespace pumice::ops
