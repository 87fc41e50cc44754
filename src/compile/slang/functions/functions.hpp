#pragma once

// Slang's and HLSL's side of compile/functions.hpp. `lookup` finds the functions of a name,
// `declarations` describes each, `generics` specializes a generic for a call's arguments, and
// `backward` describes a backward pass.

#include <string>

#include "compile/functions.hpp"
#include "compile/source.hpp"

namespace pumice::compile {

/// Describes the functions that a query names.
Overloads slang_functions(const Source& source, const FunctionQuery& query);

/// Moves a source's wrapper to the end of its text, and makes that the only entry point.
Source with_wrapper_as_entry(Source source);

/// Rewords the compiler's message about a source with a wrapper. The source alone has compiled, so
/// the cause is the call.
std::string failed_call_message(const Source& source, const std::string& message);

}  // namespace pumice::compile
