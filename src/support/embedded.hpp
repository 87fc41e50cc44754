#pragma once

#include <string_view>

namespace pumice {

/// The contents of src/LAYER/shaders/FILE, which the build compiles in, by the name "LAYER/FILE".
std::string_view embedded(std::string_view name);

}  // namespace pumice
