#pragma once

// Checks a dump against rules, or against a file of expected values.

#include <vector>

#include "testfile/check/dump.hpp"
#include "testfile/check/rules.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {

/// Checks the rules in order. The first that fails is an Error that gives its file and line, and
/// the values around the mismatch.
void check_rules(const TestFile& file, const std::vector<Rule>& rules, const Dump& dump);

/// Checks that the dump starts with the lines of a file of expected values, and reports a mismatch
/// as `check_rules` does.
void check_expected(const TestFile& expected, const Dump& dump);

}  // namespace pumice::testfile
