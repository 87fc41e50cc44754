#pragma once

// Runs the Slang compiler. The results are plain data, which can be used without a SlangLock.

#include <string>
#include <vector>

#include "compile/slang/parameters.hpp"
#include "compile/source.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile {

/// The reflection and the SPIR-V of one entry point. Each is linked separately, so that it does not
/// require device features that only the others use.
struct SlangEntry {
    SlangLayout layout;
    spirv::Words code;
    /// Whether the arithmetic must stay as it is written. Slang does not say so in the SPIR-V.
    bool precise = false;
};

struct SlangOutput {
    std::vector<SlangEntry> entries;
    std::vector<Implementation> implementations;
    std::string warnings;
};

/// Compiles each compute, vertex and fragment entry point to its own module.
SlangOutput run_slang(const Source& source);

/// Compiles all the entry points into one module. The layout describes only the first.
SlangEntry run_slang_together(const Source& source);

}  // namespace pumice::compile
