#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pumice::fuzz {

/// Inputs that the target of this name accepts, made by pumice or taken from its own shaders.
std::vector<std::string> seeds_for(std::string_view target);

}  // namespace pumice::fuzz
