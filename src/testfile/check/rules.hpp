#pragma once

// Parses the CHECK rules of a test file: those of LLVM's FileCheck, and pumice's own -NEAR.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/type.hpp"
#include "support/numbers/double_double.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {

/// A Rule is one parsed line such as `CHECK-NEXT: 25`.
struct Rule {
    /// The suffix after the prefix. `absent` is -NOT, and `unordered` is -DAG.
    enum class Kind : std::uint8_t { plain, next, same, empty, label, absent, unordered, near };

    Kind kind = Kind::plain;
    std::uint32_t line = 0;
    /// The rule as the file spells it, for messages.
    std::string spelling;
    std::string pattern;
    /// Whether the rule says {LITERAL}, which turns off expressions and variables.
    bool literal = false;
    /// The n of -COUNT-n.
    std::uint64_t count = 1;
    /// The tolerances that a -NEAR rule gives.
    std::optional<double> absolute, relative;
};

/// An ExpectedNumber is one number of a -NEAR rule.
struct ExpectedNumber {
    DoubleDouble value;
    /// The type that its spelling implies, as which a hexadecimal word of the dump is read.
    Scalar implied_type = Scalar::f32;
};

/// Throws an Error if `text` is not a number.
ExpectedNumber parse_expected_number(std::string_view text);

/// Parses the rules that have this prefix. A malformed or misspelt one is an Error that gives its
/// file and line.
std::vector<Rule> parse_rules(const TestFile& file, std::string_view prefix);

}  // namespace pumice::testfile
