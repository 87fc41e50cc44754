#pragma once

// Reads and writes Values as JSON. JSON cannot express non-finite numbers, so the strings "NaN",
// "Infinity" and "-Infinity" stand for them in both directions. Any other string, and null, is an
// error.

#include <filesystem>
#include <string>
#include <string_view>

#include "pumice/export.hpp"
#include "pumice/value.hpp"

namespace pumice {

/// Parses JSON: arrays become Lists, and objects become Records. The message of an Error gives
/// `name` and the position of the fault.
PUMICE_API Value parse_json(std::string_view text, std::string_view name = "JSON text");
PUMICE_API Value load_json(const std::filesystem::path& path);

/// Returns `value` as JSON. An Array becomes nested arrays, and its structs become objects. Every
/// number reads back exactly.
PUMICE_API std::string to_json(const Value& value);
/// Writes `to_json(value)` and a newline to a file, through `replace_file`.
PUMICE_API void save_json(const std::filesystem::path& path, const Value& value);

}  // namespace pumice
