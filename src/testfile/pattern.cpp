#include "testfile/pattern.hpp"

#include <regex.h>

#include <algorithm>
#include <array>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/test_file.hpp"

namespace pumice::testfile {
namespace {

using text::cat;

std::string escaped(std::string_view text) {
    std::string result;
    for (const char letter : text) {
        if (std::string_view("\\^$.|?*+()[]{}").find(letter) != std::string_view::npos)
            result += '\\';
        result += letter;
    }
    return result;
}

void check_size(std::string_view source) {
    std::size_t repeats = 1;
    for (std::size_t i = 0; i < source.size() && repeats <= max_repeats; ++i) {
        if (source[i] == '\\') ++i;
        // The library makes "a+" into "aa*", so each repeat of a repeat doubles the expression.
        else if (source[i] == '+' && i > 0 && source.find_first_of(")+*?}", i - 1) == i - 1) {
            repeats *= 2;
        } else if (source[i] == '{') {
            std::size_t bound = 1;
            for (const std::string& count :
                 split(source.substr(i + 1, source.find('}', i) - i - 1), ",")) {
                bound = std::max<std::size_t>(bound, number_in<std::uint32_t>(count).value_or(1));
            }
            repeats *= bound;
        }
    }
    if (source.size() > max_expression_length || repeats > max_repeats) {
        throw Error(cat("a regular expression is limited to ", max_expression_length,
                        " characters, and its repeats multiplied together to ", max_repeats, "."));
    }
}

/// Removes the text up to `closing`, and that too. More closing letters belong to the text.
std::string_view take_until(std::string_view& text, std::string_view closing) {
    std::size_t end = text.find(closing);
    if (end == std::string_view::npos) throw Error(cat("a '", closing, "' is missing."));
    while (text.substr(end + 1).starts_with(closing)) ++end;
    const std::string_view inside = text.substr(0, end);
    text.remove_prefix(end + closing.size());
    return inside;
}

}  // namespace

struct Pattern::Expression {
    explicit Expression(const std::string& source) {
        if (const int fault = regcomp(&compiled, source.c_str(), REG_EXTENDED | REG_NEWLINE)) {
            std::array<char, 128> reason{};
            regerror(fault, &compiled, reason.data(), reason.size());
            throw Error(
                cat("'", excerpt(source), "' is not a regular expression: ", reason.data(), "."));
        }
    }
    Expression(const Expression&) = delete;
    Expression& operator=(const Expression&) = delete;
    ~Expression() { regfree(&compiled); }

    regex_t compiled{};
};

Pattern::Pattern(std::string_view text, const Variables& variables) {
    std::string source;
    const auto add_group = [&](std::string_view expression) {
        check_size(expression);
        groups_ += 1 + Expression(std::string(expression)).compiled.re_nsub;
        source += cat("(", expression, ")");
    };
    const auto add_text = [&](std::string_view plain) {
        literal_ += plain;
        source += escaped(plain);
    };
    while (!text.empty()) {
        if (take(text, "{{")) {
            add_group(take_until(text, "}}"));
        } else if (take(text, "[[")) {
            std::string_view inside = take_until(text, "]]");
            const std::string name(take_word(inside));
            if (name.empty() || (!inside.empty() && inside[0] != ':')) {
                throw Error("a variable is [[NAME:expression]] or [[NAME]].");
            }
            if (take(inside, ":")) {
                defined_[name] = groups_ + 1;
                add_group(inside);
            } else if (const auto here = defined_.find(name); here != defined_.end()) {
                if (here->second > 9) throw Error(cat("too many groups come before ", name, "."));
                source += cat("\\", here->second);
            } else if (const auto earlier = variables.find(name); earlier != variables.end()) {
                add_text(earlier->second);
            } else {
                throw Error(cat("no earlier rule defines the variable ", excerpt(name), "."));
            }
        } else {
            add_text(text.substr(0, 1));
            text.remove_prefix(1);
        }
    }
    if (groups_ == 0) return;
    check_size(source);
    expression_ = std::make_shared<const Expression>(source);
}

std::optional<Span> Pattern::find(const std::string& text, Span within,
                                  Variables& variables) const {
    const std::string_view part = std::string_view(text).substr(0, within.end).substr(within.begin);
    if (!expression_) {
        const std::size_t at = part.find(literal_);
        if (at == std::string_view::npos) return std::nullopt;
        return Span{within.begin + at, within.begin + at + literal_.size()};
    }
    std::vector<regmatch_t> groups(defined_.empty() ? 1 : groups_ + 1);
    groups[0] = {0, static_cast<regoff_t>(part.size())};
    if (regexec(&expression_->compiled, &text[within.begin], groups.size(), groups.data(),
                REG_STARTEND) != 0) {
        return std::nullopt;
    }
    for (const auto& [name, group] : defined_) {
        const regmatch_t& found = groups[group];
        variables[name] =
            found.rm_so < 0 ? "" : part.substr(found.rm_so, found.rm_eo - found.rm_so);
    }
    return Span{within.begin + groups[0].rm_so, within.begin + groups[0].rm_eo};
}

}  // namespace pumice::testfile
