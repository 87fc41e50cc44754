#pragma once

// Errors from naga: formatting them for the user, and working around those that browsers would not
// raise.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "compile/source.hpp"

namespace pumice::compile::wgsl {

/// The line that is put before every source, so that users need not enable naga's own extensions.
/// Whether the device supports them is checked later.
constexpr std::string_view prologue =
    "enable wgpu_f64, wgpu_int16, wgpu_binding_array, wgpu_cooperative_matrix;\n";

/// A parse, validation or code-generation error from naga.
struct NagaError {
    /// A byte range in the code that naga was given (prologue included), with a remark about it.
    struct Label {
        std::size_t begin = 0, end = 0;
        std::string text;
    };

    std::string message;
    /// The first label is the error's location, and any others are related places.
    std::vector<Label> labels;
    std::vector<std::string> notes;
};

/// Formats an error as the message of a CompileError. `code` is the text that naga was given.
std::string describe(const NagaError& error, const Source& source, std::string_view code);

/// If the error is about standard WGSL that naga supports only under another spelling, edits `code`
/// to use that spelling and returns true. Every line keeps its number.
bool apply_workaround(const NagaError& error, std::string& code);

}  // namespace pumice::compile::wgsl
