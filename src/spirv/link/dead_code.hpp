#pragma once

#include <cstddef>
#include <string_view>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Removes all entry points but the one named `symbol`, along with debug information and the
/// functions, globals and capabilities that it does not need.
void keep_only_entry_point(Module& module, std::string_view symbol, Stage stage);

/// Removes debug information, the entry points outside a range of indices into `entry_points_of`,
/// and the code that only they need. Every resource and specialization constant stays.
void keep_entry_points(Module& module, std::size_t begin, std::size_t end);

}  // namespace pumice::spirv
