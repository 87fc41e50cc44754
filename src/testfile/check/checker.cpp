#include "testfile/check/checker.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <type_traits>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/check/pattern.hpp"

namespace pumice::testfile {
namespace {

using text::cat;
using Kind = Rule::Kind;

// The tolerances for floats when a -NEAR rule gives none: NumPy's defaults for `isclose`.
constexpr double default_relative = 1e-5;
constexpr double default_absolute = 1e-8;

bool is_near(const Dump::Number& got, DoubleDouble wanted, const Rule& rule) {
    if (std::isnan(wanted.rounded())) return std::isnan(got.value.rounded());
    if (std::isinf(wanted.rounded())) return got.value == wanted;
    const bool defaults = got.is_float && !rule.absolute && !rule.relative;
    const double absolute = defaults ? default_absolute : rule.absolute.value_or(0);
    const double relative = defaults ? default_relative : rule.relative.value_or(0);
    return abs(got.value - wanted) <= absolute + (relative * abs(wanted).rounded());
}

/// A Checker applies rules to a dump in order, as FileCheck does: each match moves a position
/// forward, and the next rule searches from there.
class Checker {
public:
    Checker(const TestFile& file, const Dump& dump) : file_(&file), dump_(&dump) {}

    /// Finds each -LABEL first, and lets the rules before it search only up to its match.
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
        file_->fail(rule.line, cat(rule.spelling, "\n  ", reason, dump_->context_around(line)));
    }

    /// Returns the first line after that of the last match.
    std::size_t next_line() const { return started_ ? dump_->line_at(position_) + 1 : 0; }

    /// Runs `action`, and adds the rule's file and line to any Error.
    template <class Action>
    std::invoke_result_t<Action> with_location(const Rule& rule, const Action& action) const {
        try {
            return action();
        } catch (const Error& error) {
            file_->fail(rule.line, error.what());
        }
    }

    Pattern pattern_of(const Rule& rule) const {
        if (rule.literal) return Pattern(rule.pattern);
        return with_location(rule, [&] { return Pattern(rule.pattern, variables_); });
    }

    std::optional<Span> find(const Rule& rule, const Pattern& pattern, Span within) {
        return with_location(rule, [&] { return pattern.find(dump_->text(), within, variables_); });
    }

    Span require(const Rule& rule, const Pattern& pattern, std::size_t from,
                 std::string_view reason = "Nothing matches from here on:") {
        const std::optional<Span> match = find(rule, pattern, {std::min(from, end_), end_});
        if (!match) fail(rule, reason, next_line());
        return *match;
    }

    /// Moves past a match, after checking the pending -NOT rules against the text that is skipped.
    void advance(Span match) {
        for (const Rule* rule : std::exchange(pending_nots_, {})) {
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
        if (!pending_nots_.empty()) advance({end_, end_});
    }

    void check_one(const Rule& rule) {
        if (rule.kind == Kind::absent) return pending_nots_.push_back(&rule);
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
            if (position_ == before) return;  // An empty match would only repeat.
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
            const ExpectedNumber wanted = parse_expected_number(text);
            std::size_t line = next_line();
            std::optional<Dump::Number> got;
            for (; dump_->start_of(line) < end_; ++line) {
                got = dump_->number(line, wanted.implied_type);
                if (got) break;
            }
            if (!got) fail(rule, cat("There is no value left for ", text, ":"), line);
            if (!is_near(*got, wanted.value, rule)) {
                const double value = got->value.rounded();
                fail(rule,
                     cat("Expected ", text, ", but got ", value, ", which is ",
                         abs(got->value - wanted.value).rounded(), " away:"),
                     line);
            }
            advance({dump_->start_of(line), std::min(dump_->start_of(line + 1) - 1, end_)});
        }
    }

    const TestFile* file_;
    const Dump* dump_;
    Variables variables_;
    /// The -NOT rules since the last match, which are checked once the next match is known.
    std::vector<const Rule*> pending_nots_;
    /// The offsets between which the next rule searches.
    std::size_t position_ = 0, end_ = 0;
    bool started_ = false;
};

/// Compares two floats as Slang's runner does for a file of expected values. Any two NaNs are
/// equal.
bool nearly_equal(std::string_view expected, std::string_view actual) {
    constexpr double tolerance = 1e-4;
    const std::optional<double> a = parse_number<double>(expected);
    const std::optional<double> b = parse_number<double>(actual);
    if (!a || !b) return false;
    return *a == *b || (std::isnan(*a) && std::isnan(*b)) ||
           (*a != 0 && *b != 0 && std::abs(*a - *b) < tolerance * (std::abs(*a) + std::abs(*b)));
}

}  // namespace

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
            if (number && number->is_float ? nearly_equal(wanted, got) : wanted == got) continue;
        }
        expected.fail(i + 1,
                      cat(excerpt(wanted), "\n  The output differs here:", dump.context_around(i)));
    }
}

}  // namespace pumice::testfile
