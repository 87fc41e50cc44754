#pragma once

// Formats the errors of naga, and of the steps before it, for the user.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "compile/wgsl/modules.hpp"

namespace pumice::compile::wgsl {

/// A parse, validation or code-generation error from naga.
struct NagaError {
    /// A place in one of the shader's files, with a remark about it.
    struct Label {
        std::size_t file = main_file;
        std::uint32_t line = 0, column = 0;
        std::string text;
    };

    std::string message;
    /// The first label is the error's location, and any others are related places.
    std::vector<Label> labels;
    std::vector<std::string> notes;
};

/// Formats an error as the message of a CompileError.
std::string describe(const NagaError& error, const Modules& modules);

}  // namespace pumice::compile::wgsl
