#pragma once

// Parses the `//TEST` lines of a file.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {

/// The most workgroups that a test may dispatch, over all three axes.
constexpr std::uint64_t max_workgroups = std::uint64_t{1} << 32;

/// A Directive is one parsed `//TEST` line, which asks for one compute dispatch.
struct Directive {
    std::uint32_t line = 0;
    /// Its index among the file's tests of all kinds: the N of FILE.N.expected.txt.
    std::uint32_t number = 0;
    std::vector<std::string> categories;
    /// The API that the line is for, such as "cuda", or empty if that is Vulkan.
    std::string other_api;
    /// The error message, if the line is malformed. The other fields may then be incomplete.
    std::string problem;

    /// The prefixes of the rules for the output buffers and for the compiler's messages. Where one
    /// is empty, a file of expected values is used instead.
    std::string buffer_prefix, message_prefix;
    /// Whether the line says -output-using-type.
    bool typed = false;
    std::array<std::uint64_t, 3> workgroups{1, 1, 1};
    /// The names given to -render-feature.
    std::vector<std::string> features;
    std::vector<std::string> compiler_arguments;
    std::string entry;
    /// False if the line says -no-default-entry-point.
    bool default_entry = true;
};

/// Parses the file's test lines, in order. Lines that are disabled or that run no compute shader
/// are left out.
std::vector<Directive> parse_directives(const TestFile& file);

}  // namespace pumice::testfile
