#pragma once

// Small scanners that find in GLSL text what glslang's API and its SPIR-V do not reveal.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "compile/source.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::compile::glsl {

/// Consumes an identifier or number, a string literal, or any other single character from the front
/// of `text`. Returns an empty token at the end.
std::string_view take_token(std::string_view& text);

/// A `#version` directive: its number, the line that it is on, and its profile.
struct Version {
    std::uint32_t number = 0;
    std::uint32_t line = 0;  ///< 0 if the text does not start with `#version`.
    bool is_es = false, is_compatibility = false;
};
Version version_of(std::string_view text);
/// Removes the `#version` that the text starts with, if any. Lines keep their numbers.
std::string without_version(std::string_view text);
/// Replaces the backslashes and the escaped quotes in string literals with control characters, and
/// the reverse. Some versions of glslang's preprocessor write strings without their escapes.
std::string with_escapes_hidden(std::string_view text);
void restore_escapes(std::string& text);

/// Returns the argument of every `#pragma shader_stage(...)`, ignoring any `#if` around it.
std::set<std::string> stage_pragmas(std::string_view text);
/// Replaces each `#pragma once` with a definition of `macro`. Returns nothing if there is none.
std::optional<std::string> with_once_as_macro(std::string_view text, std::string_view macro);
/// Returns whether `name` can follow #define: an identifier, optionally with a parameter list.
bool is_macro_name(std::string_view name);

/// Finds the members of structs and blocks that are booleans, or vectors or arrays of booleans.
spirv::BooleanMembers boolean_members(std::string_view preprocessed);

/// How a resource is declared in the source.
struct Resource {
    std::size_t position = 0;  ///< Its index in declaration order.
    bool has_binding = false;  ///< Whether it has an explicit `binding`.
};
/// Resources, keyed by storage qualifier (true for `buffer`, false for `uniform`) and name. A block
/// goes by its block name and not its instance name. Other identifiers may be listed as well.
using Resources = std::map<std::pair<bool, std::string>, Resource>;
Resources resources_in(std::string_view preprocessed);

/// Moves a diagnostic's column to the start of the token that its message quotes, if that is on the
/// line. glslang reports the column at which it stopped reading.
void move_to_token_start(Diagnostic& diagnostic, const Source& source);

}  // namespace pumice::compile::glsl
