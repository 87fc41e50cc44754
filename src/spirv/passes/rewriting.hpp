#pragma once

// Helpers for passes. A pass is a function from a Program to a rewritten Program. It runs after
// compilation and the disk cache, when the runtime knows the device and how the kernel is used.
// There is no pass manager: the code that needs a pass calls it. grid.cpp is a short example.
//
// To add a pass:
// 1. Declare `Program with_NAME(const Program&)` in a new header in this folder.
// 2. In it, copy the Program, parse `Module module(program.code)`, edit the module with a Builder,
//    and end with `finish_pass`. Use `add_hidden_buffer` to exchange data with the host: the caller
//    then makes a new Signature, and appends the buffer to each dispatch's arguments, as
//    Executable::dispatch_in_parts does.
// 3. Call it from Executable in src/runtime/kernel, before `with_probes`. Only passes that serve a
//    driver follow that: `with_loop_check`, and those of driver_workarounds.cpp. A higher layer
//    applies a pass with `runtime::with_program`, as image/tiling/tiled_kernel.cpp does.
// 4. Test it in tests/spirv/passes, and add it to `run_program` in tests/fuzz/targets/spirv.cpp.
//
// A workaround for one compiler's output is different: it edits a Module before reflection, lives
// in naga/ or slang/, and is called by that front end in src/compile.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "spirv/ir/builder.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"
#include "support/runtime_array.hpp"

namespace pumice::spirv {

/// A pointer, taken apart into the value at which its access chains start and their indices.
struct PointerChain {
    Id root = 0;
    Words indices{};
};
PointerChain chain_of(const Module& module, Id pointer);

/// Returns whether an instruction treats the pointer in this operand as a value like any other.
bool passes_pointer_on(const Instruction& it, std::size_t operand);

/// Puts the type `vector` in the place of each of `pointer_types` inside other types. The module
/// must be as it was parsed, but for added globals.
void replace_in_types(Module& module, const std::set<Id>& pointer_types, Id vector);

/// Returns where the run-time array lies in the block of a buffer, or of an array of buffers. The
/// stride is 0 if there is none.
RuntimeArrayPlacement runtime_array_of(const Module& module, Id variable);

/// Takes a global variable out of the entry point's interface.
void remove_from_interface(Module& module, Id variable);

/// Returns whether an instruction declares a variable of which each invocation has its own copy.
bool is_invocation_variable(const Instruction& instruction);

/// Adds a buffer that the runtime binds and the user never sees, and returns its variable. It
/// becomes the program's last parameter, in a new slot. `kind` is a uniform buffer, or a storage
/// buffer that counts as read and written. `type` is a struct of 32-bit scalars and vectors, whose
/// order and offsets the block keeps.
Id add_hidden_buffer(Program& program, Module& module, std::string name, ParameterKind kind,
                     const TypePtr& type);

/// Adds a uniform buffer at this binding of set 0, whose only member is an array of `count` vectors
/// of four words, and returns its variable. It is for a pass that has code but no Program.
Id add_uniform_table(Module& module, std::uint32_t binding, std::size_t count);

/// Finds or adds the input variable for a built-in that is a vector of three integers.
Id builtin_variable(Module& module, spv::BuiltIn builtin);

/// Substitutes a computed value for a built-in input that is a vector of three integers. If the
/// module declares the built-in, `compute` is called to emit code at the start of the entry point
/// that gives the new value, as an unsigned vector. It gets the original from `builtin_variable`.
void redirect_builtin(Module& module, spv::BuiltIn builtin,
                      const std::function<Id(Builder&)>& compute);

/// Inserts a call to `function`, which has no parameters or result, before each return of the entry
/// point.
void call_at_exit(Module& module, Id function);

/// Returns the Scope constant for an atomic operation that is shared by a whole dispatch.
Id widest_scope(Module& module);

/// Validates the edited module, stores it as the program's code, and recomputes the requirements.
void finish_pass(Program& program, const Module& module);

}  // namespace pumice::spirv
