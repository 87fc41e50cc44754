#pragma once

// Finds which resources a module's code uses, and which of their bytes it reads and writes. The
// runtime places barriers and copies results back to the host according to this.

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Whether some code reads memory, and whether it writes memory.
struct Access {
    bool reads = false, writes = false;
};

/// Returns whether the entry points read or write through buffer device addresses.
Access pointer_access(const Module& module);

/// Merges into `parameter` the uses that another entry point or variable makes of the same
/// resource.
void add_uses(Parameter& parameter, const Parameter& other);

}  // namespace pumice::spirv
