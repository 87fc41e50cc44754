#pragma once

// The `//TEST` lines of a file.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {

/// Workgroups in one run, along all axes together.
constexpr std::uint64_t max_workgroups = std::uint64_t{1} << 32;

/// A line that asks for a compute run.
struct Directive {
    std::uint32_t line = 0;
    /// Its place among the file's tests of all kinds, which chooses its expected files.
    std::uint32_t number = 0;
    std::vector<std::string> categories;
    /// Empty for Vulkan.
    std::string other_api;
    /// What is wrong with the line, if anything. The other fields may then be incomplete.
    std::string problem;

    /// The prefixes of the rules for the dump and for the messages; empty for expected files.
    std::string buffer_prefix, message_prefix;
    bool typed = false;
    std::array<std::uint64_t, 3> workgroups{1, 1, 1};
    std::vector<std::string> features;
    std::vector<std::string> compiler_arguments;
    std::string entry;
    bool default_entry = true;
};

/// In the order of the file. Lines that are disabled or that run no compute shader are left out.
std::vector<Directive> directives_of(const TestFile& file);

}  // namespace pumice::testfile
