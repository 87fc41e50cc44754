#pragma once

#include "compile/unit.hpp"
#include "pumice/device.hpp"

namespace pumice::runtime {

/// Returns the SPIR-V version, features and limits that compilers may assume on a device.
compile::Target compile_target_for(const Device& target);

}  // namespace pumice::runtime
