#pragma once

// Tells kinds of instruction apart.

#include <cstddef>
#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// The words of a module that come before its first instruction.
constexpr std::size_t header_words = 5;

/// The extended instruction set that printf belongs to.
constexpr std::string_view print_instructions = "NonSemantic.DebugPrintf";

/// Whether its opcode is one from `first` to `last`.
inline bool is_within(const Instruction& it, spv::Op first, spv::Op last) {
    return it.op >= first && it.op <= last;
}

inline bool is_chain(const Instruction& it) {
    return it.op == spv::Op::OpAccessChain || it.op == spv::Op::OpInBoundsAccessChain;
}

inline bool is_atomic(const Instruction& it) {
    using enum spv::Op;
    return is_within(it, OpAtomicLoad, OpAtomicXor) ||
           is_within(it, OpAtomicFMinEXT, OpAtomicFMaxEXT) || it.op == OpAtomicFAddEXT;
}

inline bool is_array(const Instruction& type) {
    return type.op == spv::Op::OpTypeArray || type.op == spv::Op::OpTypeRuntimeArray;
}

/// The type of a variable, or of the elements of its arrays.
inline const Instruction& element_of(const Module& module, Id variable) {
    const Instruction* type = &module.pointee(variable);
    while (is_array(*type)) type = &module[(*type)[0]];
    return *type;
}

inline bool is_handle(const Instruction& type) {
    using enum spv::Op;
    return type.op == OpTypeImage || type.op == OpTypeSampler || type.op == OpTypeSampledImage;
}

/// Whether a type is that of a typed device address.
inline bool is_address(const Instruction& type) {
    return type.op == spv::Op::OpTypePointer &&
           type[0] == word(spv::StorageClass::PhysicalStorageBuffer);
}

}  // namespace pumice::spirv
