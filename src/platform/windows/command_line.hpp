#pragma once

#include <string>
#include <vector>

namespace pumice::platform {

/// Joins a program and its arguments into the one line that Windows passes to a process, with the
/// quotes and backslashes that make the C runtime split it into the same words.
std::wstring command_line_of(const std::vector<std::string>& words);

/// Stops the C runtime from translating line ends on standard input, output and error.
void make_standard_streams_binary();

}  // namespace pumice::platform
