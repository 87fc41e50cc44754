#pragma once

// Finds the memory accesses whose indices may be out of bounds. guard_function.hpp then wraps each
// in a check. Two passes build on this: checked mode (probes/), which reports faults to the host,
// and WGSL's silent checks (naga/index_guards.hpp). So does threads/thread_indices.hpp.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"
#include "spirv/passes/bounds/access_path.hpp"

namespace pumice::spirv {

/// An instruction that needs a bounds check, with the indices to check.
struct GuardedAccess {
    /// The load, store, atomic or image operation. Where naga picks a matrix column with a switch,
    /// this is an OpCopyObject of the switch's selector.
    Position access;
    /// The indices, outermost first. There are none for an access through a device address, which
    /// is guarded because a skipped read may have made that address null.
    std::vector<IndexCheck> bounds;
};

/// Returns whether an instruction only derives a pointer or a handle from another, and so accesses
/// no data. Examples are OpAccessChain and the OpLoad of an image.
bool only_derives_pointer(const Module& module, const Instruction& instruction);
/// Returns whether a type is a device address, or a struct or array with one inside.
bool contains_device_address(const Module& module, Id type);

/// Parses a module. If it passes a buffer or an indexed pointer or handle to a function, its calls
/// are inlined first, so that each access can be traced to its variable.
Module parse_with_accesses_inlined(std::span<const std::uint32_t> code);

/// Finds the accesses to check in a program's module. Appends to `measured` the buffers whose
/// lengths the checks need from the host.
std::vector<GuardedAccess> find_guarded_accesses(const Program& program, Module& module,
                                                 std::vector<MeasuredArray>& measured);

/// Finds the accesses to check in a module that has not been reflected. `IndexCheck::position` is
/// then unused, and `resource` is the first index into the root variable, if that is an array.
std::vector<GuardedAccess> find_guarded_accesses(Module& module);

}  // namespace pumice::spirv
