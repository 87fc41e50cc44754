#pragma once

// Runs the Slang compiler. The results are plain data, which can be used without a SlangLock.

#include <functional>
#include <string>
#include <vector>

#include "compile/slang/library.hpp"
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

/// The empty entry point that is added to a source which has none, so that its parameters and
/// constants are reflected.
inline constexpr const char* placeholder_entry = "pumice_placeholder";

struct SlangOutput {
    std::vector<SlangEntry> entries;
    std::vector<Implementation> implementations;
    std::string warnings;
};

/// Compiles each compute, vertex and fragment entry point to its own module.
SlangOutput run_slang(const Source& source);

/// Compiles all the entry points into one module. The layout describes only the first.
SlangEntry run_slang_together(const Source& source);

/// Checks the source, and calls `use` with its module, under the SlangLock.
void inspect_slang(const Source& source,
                   const std::function<void(slang::ISession&, slang::IModule&)>& use);

}  // namespace pumice::compile
