#pragma once

// Turns sources, programs and layouts into bytes, and back.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compile/source.hpp"
#include "pumice/interface.hpp"
#include "spirv/link/program.hpp"

namespace pumice::compile {

/// What the disk cache remembers of a shader that has compiled.
struct Summary {
    /// The paths that the compiler asked for, and a hash of the answers.
    std::vector<std::string> paths;
    std::string files_hash;
    Interface interface;
};

/// A block of memory with its layout.
struct SavedBuffer {
    TypePtr type;
    std::string path;
    std::uint8_t origin = 0;
    std::string contents;
};

/// Defined for Source (with its files), Summary, spirv::Program and SavedBuffer. Users keep the
/// bytes of the first and the last, so a change to either, or to Type, needs a new number in
/// `sealed` and a reader for the old one.
template <class T>
std::string to_bytes(T value);
/// An Error if the bytes are cut short or have something left over.
template <class T>
T from_bytes(std::string_view bytes);

/// Puts a line such as "pumice shader 1" and a checksum before `body`.
std::string sealed(std::string_view noun, std::string_view body);
/// The body again. An Error unless the line and the checksum are right.
std::string_view unsealed(std::string_view noun, std::string_view bytes);

}  // namespace pumice::compile
