#pragma once

// The front ends. Each compiles at once, and throws a CompileError for a fault in the source. None
// knows of the disk cache, and none reads a file but through `source.files`.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "compile/unit.hpp"

namespace pumice::compile {

std::shared_ptr<const Unit> compile_wgsl(Source source);
std::shared_ptr<const Unit> compile_glsl(Source source);
std::shared_ptr<const Unit> compile_spirv(Source source);
/// Slang and HLSL.
std::shared_ptr<const Unit> compile_slang(Source source);

/// The one for the source's language.
std::shared_ptr<const Unit> compile_afresh(Source source);

// Text that changes whenever the compiler does, found without starting it.
std::string glsl_identity();
std::string slang_identity();

/// The text with a space for each comment, and the line ends that were in it.
std::string without_comments(std::string_view source);

/// Runs `work` on a stack that is deep enough for a compiler's recursion over long expressions,
/// whichever thread calls. Rethrows what it throws.
void on_deep_stack(const std::function<void()>& work);

}  // namespace pumice::compile
