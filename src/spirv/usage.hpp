#pragma once

#include "spirv/module.hpp"

namespace pumice::spirv {

struct Access {
    bool reads = false, writes = false;
};

/// What the entry points do through device addresses.
Access pointer_access(const Module& module);

}  // namespace pumice::spirv
