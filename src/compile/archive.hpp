#pragma once

// Turns what the compilers take and make into bytes, and back.

#include <string>
#include <string_view>
#include <vector>

#include "compile/source.hpp"
#include "pumice/interface.hpp"
#include "spirv/program.hpp"

namespace pumice::compile {

/// What the disk cache remembers of a shader that has compiled.
struct Summary {
    /// The paths that the compiler asked for, and a hash of the answers.
    std::vector<std::string> paths;
    std::string files_hash;
    Interface interface;
};

/// Defined for Source (with its files), Summary and spirv::Program.
template <class T>
std::string to_bytes(const T& value);
/// An Error if the bytes are cut short or have something left over.
template <class T>
T from_bytes(std::string_view bytes);

}  // namespace pumice::compile
