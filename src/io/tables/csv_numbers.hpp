#pragma once

// Reads the number in a cell. Spreadsheets write a decimal point or a decimal comma, by their
// user's language, and may use the other mark between thousands.

#include <cstdint>
#include <optional>
#include <string_view>

#include "pumice/value.hpp"

namespace pumice::io {

/// Returns the number in a cell that has either decimal mark: a bool, an int64, a uint64 if it is
/// too large for that, or a double. Returns nothing for any other text.
std::optional<Value> parse_cell(std::string_view cell);

bool is_number_cell(std::string_view cell);

/// Returns whether the mark in a number might also stand between thousands, as in "1,234" but not
/// in "0,234" or "1,23".
bool may_group_thousands(std::string_view cell);

/// Returns whether a cell is digits with a sign at most.
bool is_integer_cell(std::string_view cell);

}  // namespace pumice::io
