#include "testfile/check/rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <span>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/check/pattern.hpp"

namespace pumice::testfile {
namespace {

using text::cat;
using Kind = Rule::Kind;

// What -NEAR allows a float when it gives no tolerance: NumPy's defaults for `isclose`.
constexpr double default_relative = 1e-5;
constexpr double default_absolute = 1e-8;

/// A number of a -NEAR rule, with the type that its spelling gives to an untyped word.
struct Wanted {
    long double value = 0;
    Scalar spelling = Scalar::f32;
};

Wanted wanted_number(std::string_view text) {
    if (const auto whole = number_in<std::uint64_t>(text)) {
        return {static_cast<long double>(*whole), Scalar::u32};
    }
    if (const auto whole = number_in<std::int64_t>(text)) {
        return {static_cast<long double>(*whole), Scalar::i32};
    }
    if (const auto real = number_in<double>(text)) return {*real};
    throw Error(cat("'", excerpt(text), "' is not a number."));
}

/// Reads "(abs=1e-3, rel=1e-5)", if `text` starts so.
void take_tolerances(std::string_view& text, Rule& rule) {
    if (!take(text, "(")) return;
    const std::size_t end = std::min(text.find(')'), text.size());
    for (const std::string& item : split(text.substr(0, end), ",")) {
        const std::vector<std::string> parts = split(item, "=");
        const auto value = parts.size() == 2 ? number_in<double>(parts[1]) : std::nullopt;
        if (!value || !std::isfinite(*value) || *value < 0 ||
            (parts[0] != "abs" && parts[0] != "rel")) {
            throw Error(cat("a tolerance is abs=NUMBER or rel=NUMBER, not '", excerpt(item), "'."));
        }
        (parts[0] == "abs" ? rule.absolute : rule.relative) = value;
    }
    text.remove_prefix(end);
    if (!take(text, ")") || !text.starts_with(':')) throw Error("a '):' is missing.");
}

constexpr std::array<std::pair<std::string_view, Kind>, 7> suffixes{{{"-NEXT", Kind::next},
                                                                     {"-SAME", Kind::same},
                                                                     {"-EMPTY", Kind::empty},
                                                                     {"-LABEL", Kind::label},
                                                                     {"-NOT", Kind::absent},
                                                                     {"-DAG", Kind::unordered},
                                                                     {"-NEAR", Kind::near}}};

/// The rule that `text`, which follows a prefix, spells; if it does.
std::optional<Rule> rule_in(std::string_view text) {
    Rule rule;
    if (take(text, "-COUNT-")) {
        rule.count = number_in<std::uint64_t>(take_word(text)).value_or(0);
        if (rule.count == 0 || rule.count > max_dump_values) {
            throw Error(
                cat("-COUNT- takes a number from 1 to the limit of ", max_dump_values, "."));
        }
    } else {
        const auto* found = std::ranges::find_if(
            suffixes, [&](const auto& suffix) { return take(text, suffix.first); });
        if (found != suffixes.end()) rule.kind = found->second;
    }
    if (rule.kind == Kind::near) take_tolerances(text, rule);
    rule.literal = take(text, "{LITERAL}");
    if (!take(text, ":")) return std::nullopt;

    text = trim(text);
    if (text.ends_with("*/")) text.remove_suffix(2);  // The end of the comment that it stands in.
    rule.pattern = with_single_blanks(trim(text));
    if (rule.pattern.empty() != (rule.kind == Kind::empty)) {
        throw Error(rule.pattern.empty() ? "the rule has no pattern." : "-EMPTY takes no pattern.");
    }
    if (rule.kind == Kind::near) {
        const std::vector<std::string> numbers = split(rule.pattern, " ,");
        if (numbers.empty()) throw Error("the rule has no number.");
        for (const std::string& number : numbers) wanted_number(number);
    }
    return rule;
}

bool is_label_letter(char letter) { return is_word_letter(letter) || letter == '-'; }

/// Where `label` next occurs in `line`, other than as the end of a longer one.
std::size_t find_label(std::string_view line, std::string_view label, std::size_t from = 0) {
    std::size_t at = line.find(label, from);
    while (at != std::string_view::npos && at > 0 && is_label_letter(line[at - 1])) {
        at = line.find(label, at + 1);
    }
    return at;
}

using Prefixes = std::set<std::string, std::less<>>;

std::string_view label_at(std::string_view text) {
    return {text.begin(), std::ranges::find_if_not(text, is_label_letter)};
}

/// Those that the file's test lines give, whatever their command.
Prefixes prefixes_of(const TestFile& file) {
    Prefixes prefixes;
    for (const std::string_view line : file.lines) {
        for (const std::string_view key : {"filecheck", "filecheck-buffer", "diag"}) {
            std::size_t at = find_label(line, key);
            for (; at != std::string_view::npos; at = find_label(line, key, at + 1)) {
                std::string_view rest = trim(line.substr(at + key.size()));
                if (take(rest, "=")) prefixes.emplace(label_at(trim(rest)));
            }
        }
    }
    return prefixes;
}

/// Whether a label is a rule of another test: its longest known prefix is not this one.
bool is_for_other(std::string_view label, std::string_view prefix, const Prefixes& known) {
    for (; label != prefix && !known.contains(label); label = label.substr(0, label.rfind('-'))) {
        if (label.find('-') == std::string_view::npos) return false;
    }
    return label != prefix;
}

/// Whether text starts with a word that is no number, and a blank.
bool is_prose(std::string_view text) {
    const std::string_view word = take_word(text);
    return !word.empty() && word[0] >= 'a' && !number_in<double>(word) && text.starts_with(' ');
}

/// "check", "CHEKC" or "CHCK" for "CHECK".
bool is_slip_for(std::string_view word, std::string_view prefix) {
    std::string stray = text::lower(word);
    std::size_t missing = 0;
    for (const char letter : text::lower(prefix)) {
        const std::size_t at = stray.find(letter);
        if (at != std::string::npos) stray.erase(at, 1);
        missing += at == std::string::npos ? 1 : 0;
    }
    if (stray.empty() && missing == 0) return true;
    // Short words and ordinary ones are often a letter apart by chance.
    const bool capitals = std::ranges::none_of(word, [](char letter) { return letter >= 'a'; });
    return capitals && prefix.size() > 4 && stray.size() <= 1 && missing <= 1;
}

/// Whether `text`, which starts no rule, was plainly meant to. FileCheck passes over such text, and
/// the test then checks less than its author believes.
bool is_misspelt(std::string_view text, std::string_view prefix, bool starts_comment) {
    std::string_view suffix = label_at(text);
    const std::string_view rest = trim(text.substr(suffix.size()));
    const bool punctuated =
        rest.starts_with(':') || rest.starts_with("(abs") || rest.starts_with("(rel");
    if (!take(suffix, prefix)) {
        return punctuated && !is_prose(trim(rest.substr(1))) &&
               is_slip_for(suffix.substr(0, suffix.find('-', prefix.size() - 1)), prefix);
    }
    std::vector<std::string> known{"-COUNT"};
    for (const auto& one : suffixes) known.emplace_back(one.first);
    const bool like_a_suffix =
        !suffix.empty() && !text::suggestion(suffix.substr(0, suffix.find('-', 1)), known).empty();
    if (!starts_comment) return punctuated && like_a_suffix;
    // CHECKSUM is a word of its own.
    if (suffix.size() > 1 && suffix[0] >= 'A' && suffix[0] != '_' && !like_a_suffix) return false;
    return punctuated || ((suffix.empty() || suffix[0] == '-') && !is_prose(rest));
}

/// Where the text of the line's comment starts, or its size.
std::size_t comment_start(std::string_view line) {
    const std::size_t mark = std::min(line.find("//"), line.find("/*"));
    return std::min(line.find_first_not_of("/* \t", mark), line.size());
}

std::optional<Rule> first_rule(std::string_view line, std::string_view prefix,
                               const Prefixes& known) {
    const std::size_t end = find_label(line, "COM:");
    const std::size_t comment = comment_start(line);
    const auto refuse_misspelling = [&](std::size_t at) {
        const std::string_view text = line.substr(at);
        if (!is_misspelt(text, prefix, at == comment) ||
            is_for_other(label_at(text), prefix, known))
            return;
        std::string forms;
        for (const auto& one : suffixes) forms += cat(one.first, ": ");
        throw Error(
            cat("'", excerpt(text), "' is not a rule. After ", prefix, " comes ':', or one of ",
                forms, "-NEAR(abs=x, rel=y): -COUNT-n:\n  If it is a remark, put COM: before it."));
    };
    if (comment < end && !line.substr(comment).starts_with(prefix)) refuse_misspelling(comment);
    for (std::size_t at = find_label(line, prefix); at < end;
         at = find_label(line, prefix, at + 1)) {
        if (std::optional<Rule> rule = rule_in(line.substr(at + prefix.size()))) {
            rule->spelling = excerpt(trim(line.substr(at)));
            return rule;
        }
        refuse_misspelling(at);
    }
    return std::nullopt;
}

bool is_near(const Dump::Number& got, long double wanted, const Rule& rule) {
    if (std::isnan(wanted)) return std::isnan(got.value);
    if (std::isinf(wanted)) return got.value == wanted;
    const bool defaults = got.real && !rule.absolute && !rule.relative;
    const double absolute = defaults ? default_absolute : rule.absolute.value_or(0);
    const double relative = defaults ? default_relative : rule.relative.value_or(0);
    return std::abs(got.value - wanted) <= absolute + (relative * std::abs(wanted));
}

class Checker {
public:
    Checker(const TestFile& file, const Dump& dump) : file_(&file), dump_(&dump) {}

    /// Labels are found first, and confine the rules between them.
    void check(std::span<const Rule> rules) {
        while (!rules.empty()) {
            const auto label = std::ranges::find(rules, Kind::label, &Rule::kind);
            end_ = dump_->text().size();
            if (label != rules.end()) end_ = require(*label, pattern_of(*label), position_).end;
            const auto count = static_cast<std::size_t>(label - rules.begin()) + 1;
            const std::span<const Rule> section = rules.first(std::min(count, rules.size()));
            check_section(section);
            rules = rules.subspan(section.size());
        }
    }

private:
    [[noreturn]] void fail(const Rule& rule, std::string_view reason, std::size_t line) const {
        file_->fail(rule.line, cat(rule.spelling, "\n  ", reason, dump_->around(line)));
    }

    /// The first line that no rule has matched a part of.
    std::size_t next_line() const { return started_ ? dump_->line_at(position_) + 1 : 0; }

    template <class Action>
    std::invoke_result_t<Action> at_line(const Rule& rule, const Action& action) const {
        try {
            return action();
        } catch (const Error& error) {
            file_->fail(rule.line, error.what());
        }
    }

    Pattern pattern_of(const Rule& rule) const {
        if (rule.literal) return Pattern(rule.pattern);
        return at_line(rule, [&] { return Pattern(rule.pattern, variables_); });
    }

    std::optional<Span> find(const Rule& rule, const Pattern& pattern, Span within) {
        return at_line(rule, [&] { return pattern.find(dump_->text(), within, variables_); });
    }

    Span require(const Rule& rule, const Pattern& pattern, std::size_t from,
                 std::string_view reason = "Nothing matches from here on:") {
        const std::optional<Span> match = find(rule, pattern, {std::min(from, end_), end_});
        if (!match) fail(rule, reason, next_line());
        return *match;
    }

    /// Moves past a match, before which the waiting -NOT rules must find nothing.
    void advance(Span match) {
        for (const Rule* rule : std::exchange(absent_, {})) {
            if (const auto found = find(*rule, pattern_of(*rule), {position_, match.begin})) {
                fail(*rule, "It occurs here:", dump_->line_at(found->begin));
            }
        }
        position_ = match.end;
        started_ = true;
    }

    void check_section(std::span<const Rule> rules) {
        for (auto rule = rules.begin(); rule != rules.end();) {
            if (rule->kind == Kind::unordered) {
                const auto last = std::find_if(
                    rule, rules.end(), [](const Rule& one) { return one.kind != Kind::unordered; });
                check_unordered({std::exchange(rule, last), last});
            } else {
                check_one(*rule++);
            }
        }
        if (!absent_.empty()) advance({end_, end_});
    }

    void check_one(const Rule& rule) {
        if (rule.kind == Kind::absent) return absent_.push_back(&rule);
        if (rule.kind == Kind::near) return check_near(rule);
        if (rule.kind == Kind::empty) return check_empty(rule);
        const Pattern pattern = pattern_of(rule);
        if (rule.kind == Kind::next || rule.kind == Kind::same) {
            const bool next = rule.kind == Kind::next;
            const std::size_t line = next_line() - (next ? 0 : 1);
            const std::optional<Span> match = find(rule, pattern, {position_, end_});
            if (!match || dump_->line_at(match->begin) > line) {
                fail(rule,
                     next ? "The next line does not match:" : "The line does not match:", line);
            }
            if (dump_->line_at(match->begin) < line) {
                fail(rule, "It matches the rest of the previous rule's line:", line - 1);
            }
            return advance(*match);
        }
        advance(require(rule, pattern, position_));
        for (std::uint64_t i = 1; i < rule.count; ++i) {
            const std::size_t before = position_;
            advance(require(rule, pattern, position_,
                            cat("It matches only ", i, " times, and not from here on:")));
            if (position_ == before) return;  // It matches nothing, and would do so again.
        }
    }

    void check_empty(const Rule& rule) {
        const std::size_t line = next_line();
        if (dump_->start_of(line) > end_ ||
            (line < dump_->line_count() && !dump_->line(line).empty())) {
            fail(rule, "The next line is not empty:", line);
        }
        advance({dump_->start_of(line), dump_->start_of(line)});
    }

    void check_unordered(std::span<const Rule> rules) {
        std::vector<Span> taken;
        Span all{end_, position_};
        for (const Rule& rule : rules) {
            const Pattern pattern = pattern_of(rule);
            Span match = require(rule, pattern, position_);
            for (auto other = taken.begin(); other != taken.end();) {
                if (match.begin >= other->end || other->begin >= match.end) {
                    ++other;
                    continue;
                }
                match = require(rule, pattern, other->end,
                                "Other -DAG rules take all its matches from here on:");
                other = taken.begin();
            }
            taken.push_back(match);
            all = {std::min(all.begin, match.begin), std::max(all.end, match.end)};
        }
        advance(all);
    }

    void check_near(const Rule& rule) {
        for (const std::string& text : split(rule.pattern, " ,")) {
            const Wanted wanted = wanted_number(text);
            std::size_t line = next_line();
            std::optional<Dump::Number> got;
            for (; dump_->start_of(line) < end_; ++line) {
                got = dump_->number(line, wanted.spelling);
                if (got) break;
            }
            if (!got) fail(rule, cat("There is no value left for ", text, ":"), line);
            if (!is_near(*got, wanted.value, rule)) {
                const auto value = static_cast<double>(got->value);
                fail(rule,
                     cat("Expected ", text, ", but got ", value, ", which is ",
                         static_cast<double>(std::abs(got->value - wanted.value)), " away:"),
                     line);
            }
            advance({dump_->start_of(line), std::min(dump_->start_of(line + 1) - 1, end_)});
        }
    }

    const TestFile* file_;
    const Dump* dump_;
    Variables variables_;
    std::vector<const Rule*> absent_;
    /// The end of the last match, and of the text that the rules may see.
    std::size_t position_ = 0, end_ = 0;
    bool started_ = false;
};

/// The comparison of Slang's runner, in which any NaN is like any other.
bool nearly_equal(std::string_view expected, std::string_view actual) {
    constexpr double tolerance = 1e-4;
    const std::optional<double> a = number_in<double>(expected);
    const std::optional<double> b = number_in<double>(actual);
    if (!a || !b) return false;
    return *a == *b || (std::isnan(*a) && std::isnan(*b)) ||
           (*a != 0 && *b != 0 && std::abs(*a - *b) < tolerance * (std::abs(*a) + std::abs(*b)));
}

}  // namespace

std::vector<Rule> rules_of(const TestFile& file, std::string_view prefix) {
    std::vector<Rule> rules;
    const Prefixes known = prefixes_of(file);
    bool anchored = false;
    for (std::uint32_t i = 0; i < file.lines.size(); ++i) {
        try {
            std::optional<Rule> rule = first_rule(file.lines[i], prefix, known);
            if (!rule) continue;
            const Kind kind = rule->kind;
            if (!anchored && (kind == Kind::next || kind == Kind::same || kind == Kind::empty)) {
                throw Error(cat("this rule needs an earlier ", prefix, ": rule to follow."));
            }
            anchored = anchored || kind != Kind::absent;
            rule->line = i + 1;
            rules.push_back(std::move(*rule));
        } catch (const Error& error) {
            file.fail(i + 1, error.what());
        }
    }
    return rules;
}

void check_rules(const TestFile& file, const std::vector<Rule>& rules, const Dump& dump) {
    Checker(file, dump).check(rules);
}

void check_expected(const TestFile& expected, const Dump& dump) {
    std::size_t count = expected.lines.size();
    while (count > 0 && trim(expected.lines[count - 1]).empty()) --count;
    const bool only_header = count == 1 && trim(expected.lines[0]).starts_with("type:");
    if (count == 0 || only_header) expected.fail(1, "the file has no expected values.");
    for (std::uint32_t i = 0; i < count; ++i) {
        const std::string_view wanted = trim(expected.lines[i]);
        if (i < dump.line_count()) {
            const std::optional<Dump::Number> number = dump.number(i, Scalar::u32);
            const std::string_view got = trim(dump.line(i));
            if (number && number->real ? nearly_equal(wanted, got) : wanted == got) continue;
        }
        expected.fail(i + 1, cat(excerpt(wanted), "\n  The output differs here:", dump.around(i)));
    }
}

}  // namespace pumice::testfile
