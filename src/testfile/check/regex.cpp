// Compiles the text of a regular expression to steps, by recursive descent.

#include "testfile/check/regex.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using text::cat;
using Kind = Step::Kind;
using ByteSet = std::bitset<256>;

/// The POSIX character classes. Each pair of bytes is the first and last of one range.
constexpr auto classes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"alnum", "09AZaz"},
    {"alpha", "AZaz"},
    {"blank", "  \t\t"},
    {"cntrl", {"\0\x1F\x7F\x7F", 4}},
    {"digit", "09"},
    {"graph", "!~"},
    {"lower", "az"},
    {"print", " ~"},
    {"punct", "!/:@[`{~"},
    {"space", "  \t\r"},
    {"upper", "AZ"},
    {"xdigit", "09AFaf"},
});

ByteSet range(unsigned char first, unsigned char last) {
    return ~ByteSet() >> (255U - (last - first)) << first;
}

ByteSet only(char letter) { return range(letter, letter); }

Steps one_of(const ByteSet& bytes) { return {{.bytes = bytes}}; }

void check_step_limit(const Steps& steps, std::size_t more) {
    if (more > max_steps - steps.size()) {
        throw Error(cat("with its repeats and variables spelled out, the pattern is longer than ",
                        "the limit of ", max_steps, " steps."));
    }
}

/// Returns steps that match `body` from `least` to `most` times. With no `most` there is no limit.
Steps repeated(const Steps& body, std::size_t least, std::optional<std::size_t> most) {
    const std::ptrdiff_t size = std::ssize(body);
    Steps steps;
    if (body.empty()) return steps;
    for (std::size_t i = 0; i < least; ++i) append(steps, body);
    if (!most && least > 0) {
        append(steps, {{Kind::split, 2}, {Kind::jump, -size - 1}});
    } else if (!most) {
        append(steps, {{Kind::split, size + 2}});
        append(steps, body);
        append(steps, {{Kind::jump, -size - 1}});
    }
    for (std::size_t left = most.value_or(least) - least; left > 0; --left) {
        append(steps, {{Kind::split, static_cast<std::ptrdiff_t>(left) * (size + 1)}});
        append(steps, body);
    }
    return steps;
}

class Parser {
public:
    explicit Parser(std::string_view source) : source_(source), rest_(source) {}

    Steps parse() {
        Steps steps = alternatives();
        if (!rest_.empty()) fail("a ')' has no '('");
        return steps;
    }

private:
    [[noreturn]] void fail(std::string_view reason) const {
        throw Error(cat("'", excerpt(source_), "' is not a regular expression: ", reason, "."));
    }

    char next(std::string_view wanted) {
        if (rest_.empty()) fail(cat(wanted, " is missing"));
        const char letter = rest_[0];
        rest_.remove_prefix(1);
        return letter;
    }

    Steps alternatives() {
        Steps steps = sequence();
        while (take(rest_, "|")) {
            const Steps other = sequence();
            Steps both{{Kind::split, std::ssize(steps) + 2}};
            append(both, steps);
            append(both, {{Kind::jump, std::ssize(other) + 1}});
            append(both, other);
            steps = std::move(both);
        }
        return steps;
    }

    Steps sequence() {
        Steps steps;
        while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
            append(steps, with_repeats(atom()));
        }
        return steps;
    }

    /// Applies to `body` each `*`, `+`, `?` or `{n,m}` that follows it.
    Steps with_repeats(Steps body) {
        for (;;) {
            if (take(rest_, "*")) {
                body = repeated(body, 0, {});
            } else if (take(rest_, "+")) {
                body = repeated(body, 1, {});
            } else if (take(rest_, "?")) {
                body = repeated(body, 0, 1);
            } else if (take(rest_, "{")) {
                const std::optional<std::size_t> least = count();
                const bool open = take(rest_, ",");
                const std::optional<std::size_t> most = open ? count() : least;
                if (!take(rest_, "}") || (!least && !open) || (most && least > most)) {
                    fail("a repeat is {n}, {n,} or {n,m}");
                }
                body = repeated(body, least.value_or(0), most);
            } else {
                return body;
            }
        }
    }

    std::optional<std::size_t> count() {
        const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
        rest_.remove_prefix(digits.size());
        if (digits.empty()) return std::nullopt;
        const std::size_t number = parse_number<std::size_t>(digits).value_or(SIZE_MAX);
        check_step_limit({}, number);
        return number;
    }

    Steps atom() {
        const char letter = next("a character");
        switch (letter) {
            case '(': {
                Steps steps = alternatives();
                next("a ')'");
                return steps;
            }
            case '[':
                return one_of(bracket_expression());
            case '.':
                return one_of(~only('\n'));
            case '^':
            case '$':
                return {{Kind::anchor, letter}};
            case '\\':
                return escape(next("a character after '\\'"));
            case '*':
            case '+':
            case '?':
            case '{':
                fail(cat("'", letter, "' has nothing to repeat"));
            default:
                return one_of(only(letter));
        }
    }

    /// Compiles the character after a backslash, including GNU's \w, \s, \b, \< and \>.
    Steps escape(char letter) const {
        if (letter >= '1' && letter <= '9')
            fail("to repeat a group, use [[NAME:...]] and [[NAME]]");
        if (letter == 'b' || letter == 'B' || letter == '<' || letter == '>') {
            return {{Kind::anchor, letter}};
        }
        if (letter != 'w' && letter != 'W' && letter != 's' && letter != 'S') {
            if (named_class("alpha")[static_cast<unsigned char>(letter)])
                fail(cat("there is no \\", letter, ". Use a list, such as [0-9]"));
            return one_of(only(letter));
        }
        const bool words = letter == 'w' || letter == 'W';
        const ByteSet bytes = words ? named_class("alnum") | only('_') : named_class("space");
        return one_of(letter == 'w' || letter == 's' ? bytes : ~bytes);
    }

    ByteSet named_class(std::string_view name) const {
        const auto found = std::ranges::find(classes, name, [](auto it) { return it.first; });
        if (found == classes.end()) fail(cat("there is no class [:", excerpt(name), ":]"));
        ByteSet bytes;
        for (std::size_t i = 0; i < found->second.size(); i += 2) {
            bytes |= range(found->second[i], found->second[i + 1]);
        }
        return bytes;
    }

    /// Reads one character of a bracket expression, which may be spelled [.x.] or [=x=].
    unsigned char bracket_character() {
        for (const std::string_view sign : {".", "="}) {
            if (!take(rest_, cat("[", sign))) continue;
            const char letter = next("a character");
            if (!take(rest_, cat(sign, "]"))) fail(cat("a '", sign, "]' is missing"));
            return letter;
        }
        return next("a ']'");
    }

    ByteSet bracket_expression() {
        const bool negated = take(rest_, "^");
        ByteSet bytes;
        do {
            if (take(rest_, "[:")) {
                bytes |= named_class(take_word(rest_));
                if (!take(rest_, ":]")) fail("a ':]' is missing");
                continue;
            }
            const unsigned char first = bracket_character();
            const unsigned char last =
                !rest_.starts_with("-]") && take(rest_, "-") ? bracket_character() : first;
            if (last < first) fail("a range ends before it starts");
            bytes |= range(first, last);
        } while (!take(rest_, "]"));
        return negated ? ~(bytes | only('\n')) : bytes;
    }

    std::string_view source_, rest_;
};

}  // namespace

Steps compile_regex(std::string_view source) {
    if (source.size() > max_regex_length) {
        throw Error(cat("a regular expression has ", source.size(),
                        " characters, but the limit is ", max_regex_length, "."));
    }
    return Parser(source).parse();
}

void append(Steps& steps, const Steps& more) {
    check_step_limit(steps, more.size());
    steps.insert(steps.end(), more.begin(), more.end());
}

void append_text(Steps& steps, std::string_view text) {
    check_step_limit(steps, text.size());
    for (const char letter : text) steps.push_back({.bytes = only(letter)});
}

}  // namespace pumice::testfile
