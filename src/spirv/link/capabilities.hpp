#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Drops capabilities, with their extensions, for types and operations that the module no longer
/// has. Those that only a full analysis could rule out are kept.
void drop_needless_capabilities(Module& module);

/// Marks a module of SPIR-V 1.6 as 1.5, with the extensions that 1.6 took in.
void lower_to_1_5(Module& module);

}  // namespace pumice::spirv
