#pragma once

// What the layers above ask of a kernel's code. Parameters are given by their position.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "pumice/kernel.hpp"

namespace pumice::runtime {

/// The other parameters that share this one's binding, so that setting any sets them all.
std::vector<std::size_t> aliases_of(const Kernel& kernel, std::size_t parameter);

/// "it also writes to 'sums'", if the kernel writes to anything but `target`.
std::optional<std::string> side_effect_of(const Kernel& kernel, std::size_t target);

}  // namespace pumice::runtime
