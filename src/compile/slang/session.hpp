#pragma once

// Drives the Slang compiler. What comes out is plain data, which needs no lock.

#include <string>
#include <vector>

#include "compile/slang/parameters.hpp"
#include "compile/source.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile {

/// One entry point, linked by itself, so that it asks nothing of a device for the others' sake.
struct SlangEntry {
    SlangLayout layout;
    spirv::Words code;
};

struct SlangOutput {
    std::vector<SlangEntry> entries;
    std::vector<Implementation> implementations;
    std::string warnings;
};

/// Compiles each compute, vertex and fragment entry point.
SlangOutput run_slang(const Source& source);

/// Compiles them all into one module. Its layout has the parameters of the first only.
SlangEntry run_slang_together(const Source& source);

}  // namespace pumice::compile
