#pragma once

// Finds the accesses that may be out of bounds, and puts a guard around each.

#include <cstdint>
#include <vector>

#include "spirv/passes/probes/probe_code.hpp"

namespace pumice::spirv {

/// One index of an access, and what it must stay below.
struct Bound {
    BoundsSite site;
    /// Where the pointer starts from; 0 for a vector that is a value.
    Id root = 0;
    Id index = 0;
    /// The values that are missing from the site's path.
    Words outer{};
    /// Unless the site is open-ended.
    std::uint32_t length = 0;
    /// If it is: where the array lies in its buffer, and that buffer's position in `measured`, to
    /// which `resource` adds if it is not 0.
    std::uint32_t offset = 0, stride = 0, position = 0;
    Id resource = 0;
    /// A cooperative matrix goes on from the index: `rows` of `row_length`, `row_stride` apart.
    std::uint32_t rows = 0, row_length = 0;
    Id row_stride = 0;
};

struct Guard {
    /// Where naga picks a column with a switch, an OpCopyObject of the selector.
    Position access;
    /// Outermost first. None for an access through a pointer that a skipped read may have given.
    std::vector<Bound> bounds;
};

/// Whether an instruction only makes a pointer or a handle from another, and touches no memory.
bool derives(const Module& module, const Instruction& instruction);
bool holds_address(const Module& module, Id type);

/// Inlines calls if any hides where a pointer or a handle comes from.
Module with_accesses_in_sight(std::span<const std::uint32_t> code);

/// Fills in `measured`.
std::vector<Guard> find_guards(const Program& program, Module& module,
                               std::vector<std::size_t>& measured);

/// For a module whose parameters are not known. Nothing is measured, and a bound's `resource` is
/// the index into its root, if that is an array.
std::vector<Guard> find_guards(Module& module);

/// Makes guards that report. There is at least one.
std::vector<BoundsSite> write_guards(Probing& probing, const std::vector<Guard>& guards);

}  // namespace pumice::spirv
