#pragma once

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

struct Access {
    bool reads = false, writes = false;
};

/// What the entry points do through device addresses.
Access pointer_access(const Module& module);

/// Adds what other code does with the same parameter.
void add_uses(Parameter& parameter, const Parameter& other);

}  // namespace pumice::spirv
