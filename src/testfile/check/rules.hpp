#pragma once

// Checks a dump by the rules in a test file: those of LLVM's FileCheck, and -NEAR.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "testfile/check/dump.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {

struct Rule {
    enum class Kind : std::uint8_t { plain, next, same, empty, label, absent, unordered, near };

    Kind kind = Kind::plain;
    std::uint32_t line = 0;
    /// From the prefix on, for messages.
    std::string spelling;
    std::string pattern;
    bool literal = false;
    std::uint64_t count = 1;
    /// Of -NEAR.
    std::optional<double> absolute, relative;
};

/// The rules with this prefix. A malformed one is an Error that gives its place.
std::vector<Rule> rules_of(const TestFile& file, std::string_view prefix);

/// The first rule that fails is an Error that gives its place, and the values around it.
void check_rules(const TestFile& file, const std::vector<Rule>& rules, const Dump& dump);

/// The same for the lines of a file of expected values.
void check_expected(const TestFile& expected, const Dump& dump);

}  // namespace pumice::testfile
