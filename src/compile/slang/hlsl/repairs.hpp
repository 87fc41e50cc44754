#pragma once

// Edits that say in Slang's words what a construct of HLSL means. Each returns whether it changed
// the text. An edit that cannot be made with certainty is left out, so that Slang's error stands.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "compile/slang/hlsl/text.hpp"

namespace pumice::compile::hlsl {

/// Respells what Slang's parser rejects: `unsigned int`, `class`, and the state block of a sampler,
/// which Direct3D's compilers ignore.
bool respell(Text& text);

/// Returns Slang's name for a type that it does not know, such as "float3" for "min16float3".
std::optional<std::string> type_for(std::string_view name);

/// Before HLSL 2021, a variable that a `for` declares lives to the end of the block around the
/// loop. Given the tokens of one name that Slang finds undefined, this moves the declarations that
/// they refer to from their loops to the start of those blocks.
bool hoist_loop_variable(Text& text, const std::set<std::size_t>& uses);

/// Returns whether a `for` declares a variable of this name.
bool is_loop_variable(const Text& text, std::string_view name);

/// Any method may change its struct in HLSL, but only one marked [mutating] in Slang. This marks
/// the method that a token is in.
bool mark_as_mutating(Text& text, std::size_t token);

/// Slang writes to a structured buffer only at an integer index. If a float or a vector at this
/// token is a whole index, this converts it.
bool convert_index(Text& text, std::size_t token);

/// A `static const` may call any function in HLSL, but only built-in ones in Slang. This drops the
/// `const` of the declaration that a token is in.
bool make_variable(Text& text, std::size_t token);

/// Unity looks for `#include "/name"` beside the including file. This drops the slash.
bool make_include_relative(Text& text, std::size_t token);

/// Finds a cast to an array, or to one of these structs, from a scalar other than 0. HLSL gives the
/// scalar to every member, but Slang only to the first, with no message.
std::optional<std::size_t> find_scalar_cast(const Text& text,
                                            const std::set<std::string_view>& structs);

}  // namespace pumice::compile::hlsl
