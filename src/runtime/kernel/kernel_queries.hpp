#pragma once

#include <cstddef>
#include <vector>

#include "pumice/kernel.hpp"

namespace pumice::runtime {

/// Returns the positions of the other parameters that share the descriptor of this one, so that
/// setting any of them sets them all.
std::vector<std::size_t> aliases_of(const Kernel& kernel, std::size_t parameter);

}  // namespace pumice::runtime
