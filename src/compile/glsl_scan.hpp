#pragma once

// What glslang does not tell, found in the text.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "compile/source.hpp"
#include "spirv/reflection.hpp"

namespace pumice::compile::glsl {

struct Version {
    std::uint32_t number = 0;
    std::uint32_t line = 0;  ///< 0 if the text does not start with `#version`.
};
Version version_of(std::string_view text);

/// The argument of `#pragma shader_stage(...)`, or nothing.
std::string stage_pragma(std::string_view text);
bool has_pragma_once(std::string_view text);
/// An identifier, perhaps with a list of parameters.
bool is_macro_name(std::string_view name);

/// The members of structs and blocks that are booleans, or vectors or arrays of them.
spirv::BooleanMembers boolean_members(std::string_view preprocessed);
/// The names of the blocks that are declared with a `binding`.
std::set<std::string> placed_blocks(std::string_view preprocessed);

/// glslang gives the column where it stopped reading. This moves it to the token that the message
/// quotes, if that is on the line.
void move_to_token_start(Diagnostic& diagnostic, const Source& source);

}  // namespace pumice::compile::glsl
