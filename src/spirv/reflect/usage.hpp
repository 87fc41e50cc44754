#pragma once

// Finds which resources a module's code uses, and which of their bytes it reads and writes. The
// runtime places barriers and copies results back to the host according to this.

#include <span>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::spirv {

/// Records in each parameter whether any entry point of the module uses it, and which bytes it
/// reads and writes. Also sets `image.depth` on samplers and textures used for depth comparisons.
void mark_uses(const Module& module, std::span<Declaration> declarations);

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
