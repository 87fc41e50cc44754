#pragma once

#include <vector>

#include "pumice/interface.hpp"
#include "spirv/module.hpp"

namespace pumice::spirv {

struct Access {
    bool reads = false, writes = false;
};

/// What the entry points do through device addresses.
Access pointer_access(const Module& module);

/// Leaves `ranges` sorted, with those that touch joined.
void add_ranges(std::vector<ByteRange>& ranges, const std::vector<ByteRange>& more);

}  // namespace pumice::spirv
