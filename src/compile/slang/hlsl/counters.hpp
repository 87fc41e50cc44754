#pragma once

// In Direct3D, a structured buffer may have a hidden counter. Slang makes one only for an append or
// consume buffer that is a global with no `register`. The module ../shaders/counters.slang supplies
// the others: it counts in one stand-in buffer, at an index that is the length of the counted
// buffer. That is valid SPIR-V which no optimizer can simplify, and it shows which buffer is meant.

#include <span>
#include <string_view>

#include "compile/slang/session.hpp"

namespace pumice::compile::hlsl {

/// Replaces the stand-in with a counter for each buffer, in the code and in the layouts. A buffer
/// that one entry point counts has the parameter "NAME.counter" in all of them.
void separate_counters(std::span<SlangEntry> entries, std::string_view shader);

}  // namespace pumice::compile::hlsl
