#include "testfile/check/rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/check/dump.hpp"

namespace pumice::testfile {
namespace {

using text::cat;
using Kind = Rule::Kind;

/// Consumes tolerances such as "(abs=1e-3, rel=1e-5)", if `text` starts with them.
void take_tolerances(std::string_view& text, Rule& rule) {
    if (!take(text, "(")) return;
    const std::size_t end = std::min(text.find(')'), text.size());
    for (const std::string& item : split(text.substr(0, end), ",")) {
        const std::vector<std::string> parts = split(item, "=");
        const auto value = parts.size() == 2 ? parse_number<double>(parts[1]) : std::nullopt;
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

/// Parses the text after a prefix, such as "-NEXT: 25". Returns nothing if it is not a rule.
std::optional<Rule> parse_rule(std::string_view text) {
    Rule rule;
    if (take(text, "-COUNT-")) {
        rule.count = parse_number<std::uint64_t>(take_word(text)).value_or(0);
        if (rule.count == 0 || rule.count > max_dump_values) {
            throw Error(
                cat("-COUNT- takes a number from 1 to the limit of ", max_dump_values, "."));
        }
    } else {
        const auto found = std::ranges::find_if(
            suffixes, [&](const auto& suffix) { return take(text, suffix.first); });
        if (found != suffixes.end()) rule.kind = found->second;
    }
    if (rule.kind == Kind::near) take_tolerances(text, rule);
    rule.literal = take(text, "{LITERAL}");
    if (!take(text, ":")) return std::nullopt;

    text = trim(text);
    if (text.ends_with("*/")) text.remove_suffix(2);  // It closes a block comment.
    rule.pattern = collapse_blanks(trim(text));
    if (rule.pattern.empty() != (rule.kind == Kind::empty)) {
        throw Error(rule.pattern.empty() ? "the rule has no pattern." : "-EMPTY takes no pattern.");
    }
    if (rule.kind == Kind::near) {
        const std::vector<std::string> numbers = split(rule.pattern, " ,");
        if (numbers.empty()) throw Error("the rule has no number.");
        for (const std::string& number : numbers) parse_expected_number(number);
    }
    return rule;
}

bool is_label_letter(char letter) { return is_identifier_char(letter) || letter == '-'; }

/// Finds the next `label` in `line` that is not the tail of a longer label. A label is a word that
/// may have hyphens, such as CHECK-NEXT.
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

/// Returns every prefix that a test line of the file names, whatever its command.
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

/// Returns whether a label belongs to another test of the file, as CHECK-CUDA-NEXT does if both
/// CHECK and CHECK-CUDA are known prefixes. The longest known prefix decides.
bool belongs_to_other_test(std::string_view label, std::string_view prefix, const Prefixes& known) {
    for (; label != prefix && !known.contains(label); label = label.substr(0, label.rfind('-'))) {
        if (label.find('-') == std::string_view::npos) return false;
    }
    return label != prefix;
}

/// Guesses whether text is a sentence: it starts with a lower-case word, other than "nan" or "inf",
/// and a space.
bool is_prose(std::string_view text) {
    const std::string_view word = take_word(text);
    return !word.empty() && word[0] >= 'a' && !parse_number<double>(word) && text.starts_with(' ');
}

/// Returns whether `word` looks like a typo of `prefix`, as "check", "CHEKC" and "CHCK" do of
/// "CHECK".
bool is_typo_of(std::string_view word, std::string_view prefix) {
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

/// Returns whether `text`, which is not a rule, was plainly meant as one. FileCheck ignores such
/// text, and the test then checks less than its author believes.
bool is_misspelt(std::string_view text, std::string_view prefix, bool starts_comment) {
    std::string_view suffix = label_at(text);
    const std::string_view rest = trim(text.substr(suffix.size()));
    const bool punctuated =
        rest.starts_with(':') || rest.starts_with("(abs") || rest.starts_with("(rel");
    if (!take(suffix, prefix)) {
        return punctuated && !is_prose(trim(rest.substr(1))) &&
               is_typo_of(suffix.substr(0, suffix.find('-', prefix.size() - 1)), prefix);
    }
    std::vector<std::string> known{"-COUNT"};
    for (const auto& one : suffixes) known.emplace_back(one.first);
    const bool like_a_suffix =
        !suffix.empty() && !text::suggestion(suffix.substr(0, suffix.find('-', 1)), known).empty();
    if (!starts_comment) return punctuated && like_a_suffix;
    // A longer word, such as CHECKSUM, is not a misspelt rule.
    if (suffix.size() > 1 && suffix[0] >= 'A' && suffix[0] != '_' && !like_a_suffix) return false;
    return punctuated || ((suffix.empty() || suffix[0] == '-') && !is_prose(rest));
}

/// Returns where the text of the line's comment starts, or the line's size if it has none.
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
            belongs_to_other_test(label_at(text), prefix, known))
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
        if (std::optional<Rule> rule = parse_rule(line.substr(at + prefix.size()))) {
            rule->spelling = excerpt(trim(line.substr(at)));
            return rule;
        }
        refuse_misspelling(at);
    }
    return std::nullopt;
}

}  // namespace

ExpectedNumber parse_expected_number(std::string_view text) {
    if (const auto whole = parse_number<std::uint64_t>(text)) return {*whole, Scalar::u32};
    if (const auto whole = parse_number<std::int64_t>(text)) return {*whole, Scalar::i32};
    if (const auto real = parse_number<double>(text)) return {*real};
    throw Error(cat("'", excerpt(text), "' is not a number."));
}

std::vector<Rule> parse_rules(const TestFile& file, std::string_view prefix) {
    std::vector<Rule> rules;
    const Prefixes known = prefixes_of(file);
    bool has_earlier_match = false;
    for (std::uint32_t i = 0; i < file.lines.size(); ++i) {
        try {
            std::optional<Rule> rule = first_rule(file.lines[i], prefix, known);
            if (!rule) continue;
            const Kind kind = rule->kind;
            if (!has_earlier_match &&
                (kind == Kind::next || kind == Kind::same || kind == Kind::empty)) {
                throw Error(cat("this rule needs an earlier ", prefix, ": rule to follow."));
            }
            has_earlier_match = has_earlier_match || kind != Kind::absent;
            rule->line = i + 1;
            rules.push_back(std::move(*rule));
        } catch (const Error& error) {
            file.fail(i + 1, error.what());
        }
    }
    return rules;
}

}  // namespace pumice::testfile
