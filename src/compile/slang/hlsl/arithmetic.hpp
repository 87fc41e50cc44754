#pragma once

// HLSL converts a vector or a matrix to a smaller one by dropping components, and Slang does not.
// The module ../shaders/arithmetic.slang teaches it to, with implicit conversions and overloads.
// Checking that module takes longer than most shaders do, so only those that need it import it.
//
// Slang then truncates wherever it converts, which includes places where HLSL spreads a vector over
// several values instead. Those are found by where Slang's messages point: its warnings of
// truncation, and, as it gives none in most initializer lists, its errors without the module.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compile/slang/hlsl/messages.hpp"
#include "compile/slang/hlsl/text.hpp"

namespace pumice::compile::hlsl {

/// Returns whether an error may be for lack of truncation.
bool may_lack_truncation(const Message& error);

/// Returns whether a warning says that Slang has converted floats to integers.
bool is_rounding(const Message& warning);

/// Returns whether the expression at `token` may be on the right of `*=` or the like, where Slang
/// converts too early.
bool may_be_operand(const Text& text, std::size_t token);

/// Returns whether a token is `*=` or the like in a macro, which hides its operand.
bool is_operator_in_macro(const Text& text, std::size_t token);

/// Returns whether a token is `/=` or `%=`, and may divide an `int` by a `uint`. Slang gives no
/// warning of that, and converts the wrong operand.
bool may_divide_by_unsigned(const Text& text, std::size_t token);

/// Returns whether the text may call an intrinsic that the module replaces.
bool calls_replaced_intrinsic(const Text& text);

/// Returns whether a warning says that Slang has truncated a value.
bool is_truncation(const Message& warning);

/// All the files of a shader, for looking up its macros and types.
struct Context {
    std::vector<const Text*> files;
    std::set<std::string_view> structs;
};

/// What is known of an expression.
enum class Finding : std::uint8_t {
    /// Slang has truncated it.
    truncated,
    /// It was an error without the module, which hides any error of the expressions around it.
    rejected,
};

/// If Slang may truncate the expression at `token`, or one around it, where HLSL would not, returns
/// the kind of place, such as "an initializer list".
std::optional<std::string> misplaced_truncation(const Text& text, std::size_t token,
                                                Finding finding, const Context& context);

}  // namespace pumice::compile::hlsl
