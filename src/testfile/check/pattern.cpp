#include "testfile/check/pattern.hpp"

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using text::cat;

/// Consumes `text` through `closing`, and returns what came before it. In a run such as "}}}", the
/// last two characters are the ones that close.
std::string_view take_until(std::string_view& text, std::string_view closing) {
    std::size_t end = text.find(closing);
    if (end == std::string_view::npos) throw Error(cat("a '", closing, "' is missing."));
    while (text.substr(end + 1).starts_with(closing)) ++end;
    const std::string_view inside = text.substr(0, end);
    text.remove_prefix(end + closing.size());
    return inside;
}

}  // namespace

Pattern::Pattern(std::string_view text, const Variables& variables) : literal_("") {
    const auto add_text = [&](std::string_view plain) {
        append_text(steps_, plain);
        if (literal_) *literal_ += plain;
    };
    const auto add_expression = [&](std::string_view source) {
        append(steps_, compile_regex(source));
        literal_.reset();
    };
    for (std::ptrdiff_t groups = 0; !text.empty();) {
        if (take(text, "{{")) {
            add_expression(take_until(text, "}}"));
        } else if (take(text, "[[")) {
            std::string_view inside = take_until(text, "]]");
            const std::string name(take_word(inside));
            if (name.empty() || (!inside.empty() && inside[0] != ':')) {
                throw Error("a variable is [[NAME:expression]] or [[NAME]].");
            }
            if (take(inside, ":")) {
                append(steps_, {{Step::Kind::save, 2 * groups}});
                add_expression(inside);
                append(steps_, {{Step::Kind::save, (2 * groups) + 1}});
                defined_[name] = groups++;
            } else if (const auto here = defined_.find(name); here != defined_.end()) {
                append(steps_, {{Step::Kind::backreference, here->second}});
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
}

std::optional<Span> Pattern::find(std::string_view text, Span within, Variables& variables) const {
    const std::string_view part = text.substr(0, within.end).substr(within.begin);
    if (literal_) {
        const std::size_t at = part.find(*literal_);
        if (at == std::string_view::npos) return std::nullopt;
        return Span{within.begin + at, within.begin + at + literal_->size()};
    }
    const std::optional<Match> match = find_match(steps_, part);
    if (!match) return std::nullopt;
    for (const auto& [name, group] : defined_) {
        variables[name] =
            part.substr(0, match->captures[(2 * group) + 1]).substr(match->captures[2 * group]);
    }
    return Span{within.begin + match->whole.begin, within.begin + match->whole.end};
}

}  // namespace pumice::testfile
