#pragma once

#include <string_view>

namespace pumice {

/// The contents of src/FOLDER/shaders/FILE, which the build compiles in, by the name "FOLDER/FILE".
std::string_view embedded(std::string_view name);

}  // namespace pumice
