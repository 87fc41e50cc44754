#pragma once

// FileCheck's patterns: text, with {{regular expressions}} and [[variables]].

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::testfile {

/// The most that the bounded repeats of one regular expression may multiply to. The C library
/// spells them all out.
constexpr std::size_t max_repeats = 4096;
constexpr std::size_t max_expression_length = 1024;

using Variables = std::map<std::string, std::string, std::less<>>;

struct Span {
    std::size_t begin = 0, end = 0;
};

class Pattern {
public:
    /// Uses the variables as they are now. A malformed pattern is an Error.
    Pattern(std::string_view text, const Variables& variables);
    /// Matches `text` as it stands.
    explicit Pattern(std::string_view text) : literal_(text) {}

    /// The first match in a part of `text`. It sets the variables that the pattern defines.
    std::optional<Span> find(const std::string& text, Span within, Variables& variables) const;

private:
    struct Expression;

    std::string literal_;
    std::shared_ptr<const Expression> expression_;
    std::size_t groups_ = 0;
    /// Each variable that it defines, with its group.
    std::map<std::string, std::size_t, std::less<>> defined_;
};

}  // namespace pumice::testfile
