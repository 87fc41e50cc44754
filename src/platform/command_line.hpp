#pragma once

// What a command needs in order to see the same arguments and streams on every system.

#include <string>
#include <vector>

namespace pumice::platform {

/// Returns the arguments of `main` without the program's name, as UTF-8. It also makes the standard
/// streams pass bytes unchanged. Call it first.
std::vector<std::string> start_command(int argc, char** argv);

/// Returns the paths that match an argument with * or ?, in order, where the shell leaves that to
/// the program. An argument that matches nothing, or that the shell has seen to, is returned as it
/// is. As in a POSIX shell, a wildcard does not match a dot at the start of a name.
std::vector<std::string> expand_wildcards(const std::string& argument);

}  // namespace pumice::platform
