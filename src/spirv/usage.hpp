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

/// Sorts the ranges, and joins those that touch.
void merge(std::vector<ByteRange>& ranges);

}  // namespace pumice::spirv
