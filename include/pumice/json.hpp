#pragma once

// Values as JSON. It has no words for three numbers, so the strings "NaN", "Infinity" and
// "-Infinity" stand for them, both ways. Any other string, and null, is an error.

#include <filesystem>
#include <string>
#include <string_view>

#include "pumice/export.hpp"
#include "pumice/value.hpp"

namespace pumice {

/// Arrays become Lists and objects Records. An Error gives `name` and the place of the fault.
PUMICE_API Value parse_json(std::string_view text, std::string_view name = "JSON text");
PUMICE_API Value load_json(const std::filesystem::path& path);

/// An Array becomes nested arrays, and its structs objects. Every number reads back exactly.
PUMICE_API std::string to_json(const Value& value);
/// Writes `to_json(value)` and a line end, through `replace_file`.
PUMICE_API void save_json(const std::filesystem::path& path, const Value& value);

}  // namespace pumice
