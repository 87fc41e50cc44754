#pragma once

#include <string_view>

namespace pumice {

/// Returns the text of a built-in shader. The build compiles each src/FOLDER/shaders/FILE into the
/// library under the name "FOLDER/FILE".
std::string_view embedded(std::string_view name);

}  // namespace pumice
