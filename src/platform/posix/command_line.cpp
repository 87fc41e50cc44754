#include "platform/command_line.hpp"

#include <algorithm>

namespace pumice::platform {

std::vector<std::string> start_command(int argc, char** argv) {
    return {argv + std::min(argc, 1), argv + argc};
}

std::vector<std::string> expand_wildcards(const std::string& argument) { return {argument}; }

}  // namespace pumice::platform
