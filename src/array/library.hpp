#pragma once

// The library of GLSL routines that generated kernels call: arithmetic, conversions and the
// mathematical functions. A kernel gets only the routines that it needs, to be quick to compile.
//
// The routines are in shaders/*.glsl. Each starts at a line such as
//
//     //= add_$ i32 u32 f32
//
// and runs to the next such line. That one defines add_i32, add_u32 and add_f32: in the text, `$`
// stands for the type's suffix and `T` for its GLSL type, and for a complex type `@` and `R` stand
// for those of its components. A line without types defines one routine, or a table or a struct.
// Routines use each other simply by name.
//
// Kernels compute with bool, i32, u32, i64, u64, f32, f64, c64 (vec2) and c128 (dvec2). A narrower
// type is held in the next wider one, and each result goes through `narrow_i8`, `narrow_f16` and so
// on. Such a type needs a routine of its own, as `nextafter_f16`, only if that would be wrong. On a
// device without shaderInt64, `pair` is a 64-bit integer as a uvec2, which can only be summed.

#include <cstdint>
#include <string>
#include <string_view>

#include "pumice/device.hpp"
#include "pumice/type.hpp"

namespace pumice::array {

/// A Routine is one GLSL function of the library, for one type.
struct Routine {
    std::string name;
    std::string code;
    /// What `cost_of` returns, once that has been asked for.
    mutable std::uint32_t cost = 0;
};

/// Counts the statements of a routine and of all that it uses, as a rough measure of its time.
std::uint32_t cost_of(const Routine& routine);

/// Returns the type in which kernels hold values of `type`.
Scalar computed_as(Scalar type);
/// Returns the suffix of routines for a type, such as "f32" or "bool".
std::string_view suffix_of(Scalar type);
/// Returns the GLSL type of `computed_as(type)`.
std::string_view glsl_type_of(Scalar type);

/// Returns the routine `function`_`type`, else the one for `computed_as(type)`, else null.
const Routine* find_routine(std::string_view function, Scalar type);

/// Returns a whole shader: the directives that set up a device's arithmetic and the macros of
/// arrays.glsl, then the routines that `code` uses, and then `code`. Any `directives` of the
/// kernel's own go before the routines.
std::string with_library(std::string_view code, const DeviceInfo& device,
                         std::string_view directives = {});

}  // namespace pumice::array
