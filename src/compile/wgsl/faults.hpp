#pragma once

// What naga finds wrong with a shader.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "compile/source.hpp"

namespace pumice::compile::wgsl {

/// naga is given this line and then the source, so that nobody has to ask for what the device can
/// do.
constexpr std::string_view prologue =
    "enable wgpu_f64, wgpu_int16, wgpu_binding_array, wgpu_cooperative_matrix;\n";

struct Fault {
    /// Bytes of the code that naga was given.
    struct Label {
        std::size_t begin = 0, end = 0;
        std::string text;
    };

    std::string message;
    /// The first is where the fault is.
    std::vector<Label> labels;
    std::vector<std::string> notes;
};

/// The message of a CompileError.
std::string describe(const Fault& fault, const Source& source, std::string_view code);

/// If the fault is something that browsers take and naga can do under another name, changes the
/// code to suit, with every line keeping its number.
bool mend(const Fault& fault, std::string& code);

}  // namespace pumice::compile::wgsl
