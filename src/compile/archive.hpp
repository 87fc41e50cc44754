#pragma once

// Binary serialization of sources, programs and buffers, for the disk cache and for pickling.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compile/source.hpp"
#include "pumice/interface.hpp"
#include "spirv/link/program.hpp"

namespace pumice::compile {

/// The disk cache's entry for a shader as a whole: its Interface, and what is needed to tell
/// whether the files that it includes have changed.
struct CacheManifest {
    /// The paths that the compiler tried to read, whether or not they existed.
    std::vector<std::string> paths;
    /// A hash of what was at those paths.
    std::string files_hash;
    Interface interface;
};

/// The stored form of a Buffer: its layout and its bytes.
struct SavedBuffer {
    TypePtr type;
    std::string path;
    std::uint8_t origin = 0;
    std::string contents;
};

/// Serializes a Source (with its files), a CacheManifest, a spirv::Program, a Target or a
/// SavedBuffer. Users store the bytes of Source and SavedBuffer, so a change to either, or to Type,
/// needs a new format number in `with_format_header` and a reader for the old format.
template <class T>
std::string to_bytes(T value);
/// Reverses `to_bytes`. Throws Error if the bytes are truncated or have extra data at the end.
template <class T>
T from_bytes(std::string_view bytes);

/// Prefixes `body` with a format line, such as "pumice shader 1", and a checksum.
std::string with_format_header(std::string_view noun, std::string_view body);
/// Reverses `with_format_header`. Throws Error if the format line or the checksum is wrong.
std::string_view without_format_header(std::string_view noun, std::string_view bytes);

}  // namespace pumice::compile
