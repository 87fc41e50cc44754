#pragma once

// The parts of `with_probes`: the state that printf and checked mode share, and the function that
// adds each of them to a module.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "spirv/ir/module.hpp"
#include "spirv/passes/bounds/search.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "spirv/passes/wide_builder.hpp"

namespace pumice::spirv {

/// A program that is being instrumented. It adds the hidden buffers, and emits the code that reads
/// the dispatch's settings.
class Instrumentation {
public:
    Instrumentation(Program& program, Module& module)
        : program(program), module(module), grid_(program, module) {}

    /// Adds the uniform buffer for ProbeSettings and `lengths` array lengths, and computes the
    /// invocation's global id at the start of the entry point. Call this before anything else.
    void add_settings(std::size_t lengths);
    /// Adds a hidden storage buffer that is an array of words, and returns its variable.
    Id add_word_buffer(std::string name);

    /// Emits a load of the member of ProbeSettings at this byte offset.
    Id setting(PassBuilder& code, std::size_t offset) const;
    /// Emits a load of the length of the array at this position in `ProbeTables::measured`.
    Wide length(PassBuilder& code, Id position) const;
    /// Emits the global invocation id within the whole grid, even if it is dispatched in parts.
    Id invocation(PassBuilder& code) const;
    /// Emits the number of invocations on each axis of the whole grid.
    Id threads(PassBuilder& code) const;
    /// Emits the test of whether this invocation is outside the range that the user wants reports
    /// from.
    Id is_outside_report_range(PassBuilder& code) const;

    Program& program;
    Module& module;

private:
    Id settings_ = 0, invocation_ = 0;
    WholeGrid grid_;
};

/// Replaces each printf with code that appends a message, and returns the formats in the order in
/// which messages number them.
std::vector<PrintFormat> rewrite_prints(Instrumentation& instrumentation, std::string_view shader);

/// Wraps each of `guards`, which must not be empty, in a check that reports to the host. Returns
/// the sites in the order in which faults number them.
std::vector<BoundsSite> add_bounds_checks(Instrumentation& instrumentation,
                                          const std::vector<GuardedAccess>& guards);

}  // namespace pumice::spirv
