#pragma once

// The front ends, one for each language. A front end runs a compiler on a Source and returns a
// Unit. It reports errors in the source at once, as a CompileError, and reads files only through
// `source.files`. Caching and pickling then work with no help from it.
//
// To add a language:
// 1. Add it at the end of `Language` in pumice/shader_options.hpp, since pickles store the numbers.
// 2. Write `compile_NAME` in a folder of its own, and declare it here. If the compiler produces one
//    SPIR-V module, return `unit_of_module` (module_unit.hpp), as GLSL does. Otherwise derive from
//    Unit, as WGSL and Slang do.
// 3. In unit.cpp, add it to `language_names`, `language_of_file` and `compile_uncached`, and to
//    `language_of_text` if its source can be recognized.
// 4. Add the compiler's version to `key_of` in cached_unit.cpp, and its library to the `compile`
//    layer in cmake/library.cmake.
// 5. Test it in tests/python/compile.

#include <memory>
#include <string>

#include "compile/unit.hpp"

namespace pumice::compile {

std::shared_ptr<const Unit> compile_wgsl(Source source);
std::shared_ptr<const Unit> compile_glsl(Source source);
std::shared_ptr<const Unit> compile_spirv(Source source);
/// Compiles both Slang and HLSL.
std::shared_ptr<const Unit> compile_slang(Source source);

/// An argument that pumice adds to the Slang arguments of HLSL, and handles itself. It stands for
/// -fvk-use-dx-layout, with the corrections in spirv/passes/slang/direct3d_packing.hpp.
constexpr const char* direct3d_packing_argument = "-direct3d-packing";

/// Calls the front end for the source's language, bypassing the disk cache.
std::shared_ptr<const Unit> compile_uncached(Source source);

// These identify a compiler's build without starting it, for the keys of the disk cache.
std::string glsl_compiler_version();
std::string slang_compiler_version();

}  // namespace pumice::compile
