#pragma once

// What passes over a Program share. A pass copies the Program, parses `Module(program.code)`,
// edits it, and ends with `finish_pass`.

#include <cstdint>
#include <functional>
#include <string>

#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Gives the program a last parameter, in a slot after all the others: a uniform buffer that the
/// code reads, or a storage buffer that it reads and writes. `type` is a struct of 32-bit scalars
/// and vectors, whose members keep their order and offsets in the block. Returns the variable.
Id add_hidden_buffer(Program& program, Module& module, std::string name, ParameterKind kind,
                     const TypePtr& type);

/// The variable of a built-in input that is a vector of three integers, added if need be.
Id builtin_variable(Module& module, spv::BuiltIn builtin);

/// Has the code see another value of a built-in input that is a vector of three integers. If the
/// module reads the built-in, `change` is called to write code at the start of the entry point
/// that makes the new value from the true one. Both are unsigned.
void redirect_builtin(Module& module, spv::BuiltIn builtin,
                      const std::function<Id(Builder&, Id original)>& change);

/// Has the entry point call this function, which takes and gives nothing, before each return.
void call_at_exit(Module& module, Id function);

/// The scope for an atomic operation that all invocations of a dispatch take part in.
Id widest_scope(Module& module);

/// Validates the module, and makes it the program's code, with its requirements.
void finish_pass(Program& program, const Module& module);

}  // namespace pumice::spirv
