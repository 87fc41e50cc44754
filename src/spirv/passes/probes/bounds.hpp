#pragma once

// Finds the memory accesses whose indices may be out of bounds. guard_function.hpp then wraps each
// in a check. Two passes build on this: checked mode (probes/), which reports faults to the host,
// and WGSL's silent checks (naga/index_guards.hpp).

#include <cstdint>
#include <vector>

#include "spirv/passes/probes/probe_code.hpp"

namespace pumice::spirv {

/// One index of an access, with what is needed to compute the length that it must stay below.
struct Bound {
    BoundsSite site;
    /// The variable or function parameter at which the access chain starts. It is 0 for an index
    /// into a vector value.
    Id root = 0;
    Id index = 0;
    /// The dynamic indices that come earlier in the chain, which fill the gaps in `site.path`.
    Words outer{};
    /// The length, unless this indexes a runtime array (`site.open_ended`).
    std::uint32_t length = 0;
    /// For a runtime array: its byte offset and stride, and its buffer's position in
    /// `Probes::measured`.
    std::uint32_t offset = 0, stride = 0, position = 0;
    /// The dynamic index that picks the buffer from an array of descriptors, or 0 if there is none.
    /// Its value is added to `position`.
    Id resource = 0;
    /// For a cooperative-matrix load or store, the block that starts at the index: `rows` rows of
    /// `row_length` elements, `row_stride` apart. `rows` is 0 for any other access.
    std::uint32_t rows = 0, row_length = 0;
    Id row_stride = 0;
};

/// An instruction that needs a bounds check, with the indices to check.
struct Guard {
    /// The load, store, atomic or image operation. Where naga picks a matrix column with a switch,
    /// this is an OpCopyObject of the switch's selector.
    Position access;
    /// The indices, outermost first. There are none for an access through a device address, which
    /// is guarded because a skipped read may have made that address null.
    std::vector<Bound> bounds;
};

/// Returns whether an instruction only derives a pointer or a handle from another, and so accesses
/// no data. Examples are OpAccessChain and the OpLoad of an image.
bool derives(const Module& module, const Instruction& instruction);
/// Returns whether a type is a device address, or a struct or array with one inside.
bool holds_address(const Module& module, Id type);

/// Parses a module. If it passes a buffer or an indexed pointer or handle to a function, its calls
/// are inlined first, so that each access can be traced to its variable.
Module with_accesses_in_sight(std::span<const std::uint32_t> code);

/// Finds the accesses to check in a program's module. Appends to `measured` the parameters whose
/// sizes the checks need from the host.
std::vector<Guard> find_guards(const Program& program, Module& module,
                               std::vector<std::size_t>& measured);

/// Finds the accesses to check in a module that has not been reflected. `IndexCheck::position` is
/// then unused, and `resource` is the first index into the root variable, if that is an array.
std::vector<Guard> find_guards(Module& module);

/// Makes guards that report. There is at least one.
std::vector<BoundsSite> write_guards(Probing& probing, const std::vector<Guard>& guards);

}  // namespace pumice::spirv
