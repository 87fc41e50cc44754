#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "testfile/check/regex.hpp"

namespace pumice::testfile {

/// The text that each `[[NAME:...]]` has captured so far, by name.
using Variables = std::map<std::string, std::string, std::less<>>;

/// A Pattern is what a rule searches for, in the syntax of LLVM's FileCheck: literal text, with
/// `{{regular expressions}}`, `[[NAME:captures]]` and `[[NAME]]` uses of variables.
class Pattern {
public:
    /// Compiles `text`, substituting the current values of `variables`. Throws an Error if it is
    /// malformed.
    Pattern(std::string_view text, const Variables& variables);
    /// Makes a pattern that matches `text` literally.
    explicit Pattern(std::string_view text) : literal_(text) {}

    /// Finds the first match in the range `within` of `text`, and stores its captures in
    /// `variables`.
    std::optional<Span> find(std::string_view text, Span within, Variables& variables) const;

private:
    /// The text to search for, if the pattern has no regular expression.
    std::optional<std::string> literal_;
    Steps steps_;
    /// The group number of each variable that this pattern captures.
    std::map<std::string, std::ptrdiff_t, std::less<>> defined_;
};

}  // namespace pumice::testfile
