#pragma once

// What glslang does not tell, found in the text.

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

struct Version {
    std::uint32_t number = 0;
    std::uint32_t line = 0;  ///< 0 if the text does not start with `#version`.
};
Version version_of(std::string_view text);

/// The arguments of each `#pragma shader_stage(...)`, whatever conditions it stands under.
std::set<std::string> stage_pragmas(std::string_view text);
/// The text with a definition of `macro` for each `#pragma once`. Nothing if it has none.
std::optional<std::string> with_once_as_macro(std::string_view text, std::string_view macro);
/// An identifier, perhaps with a list of parameters.
bool is_macro_name(std::string_view name);

/// The members of structs and blocks that are booleans, or vectors or arrays of them.
spirv::BooleanMembers boolean_members(std::string_view preprocessed);

struct Resource {
    std::size_t position = 0;  ///< In the order of declaration.
    bool placed = false;       ///< It is declared with a `binding`.
};
/// By whether it is a `buffer`, as against a `uniform`, and by its name, which for a block is the
/// block's own. There may be further entries, of names that no resource has.
using Resources = std::map<std::pair<bool, std::string>, Resource>;
Resources resources_in(std::string_view preprocessed);

/// glslang gives the column where it stopped reading. This moves it to the token that the message
/// quotes, if that is on the line.
void move_to_token_start(Diagnostic& diagnostic, const Source& source);

}  // namespace pumice::compile::glsl
