#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Removes the capabilities and extensions for types and operations that do not occur in the
/// module, so that the device need not support them. A capability is kept when in doubt.
void remove_unused_capabilities(Module& module);

/// Relabels a SPIR-V 1.6 module as 1.5, and declares the extensions that became core in 1.6. The
/// result is invalid if the module uses something that has no extension, so validate it.
void lower_to_1_5(Module& module);

}  // namespace pumice::spirv
