#pragma once

// FileCheck's patterns: text, with {{regular expressions}} and [[variables]].

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "testfile/check/expression.hpp"

namespace pumice::testfile {

using Variables = std::map<std::string, std::string, std::less<>>;

class Pattern {
public:
    /// Uses the variables as they are now. A malformed pattern is an Error.
    Pattern(std::string_view text, const Variables& variables);
    /// Matches `text` as it stands.
    explicit Pattern(std::string_view text) : literal_(text) {}

    /// The first match in a part of `text`. It sets the variables that the pattern defines.
    std::optional<Span> find(std::string_view text, Span within, Variables& variables) const;

private:
    /// The whole pattern, if it has no expression.
    std::optional<std::string> literal_;
    Steps steps_;
    /// Each variable that it defines, with its group.
    std::map<std::string, std::ptrdiff_t, std::less<>> defined_;
};

}  // namespace pumice::testfile
