#pragma once

#include <string_view>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Removes all entry points but the one named `symbol`, along with debug information and the
/// functions, globals and capabilities that it does not need.
void keep_only_entry_point(Module& module, std::string_view symbol, Stage stage);

}  // namespace pumice::spirv
