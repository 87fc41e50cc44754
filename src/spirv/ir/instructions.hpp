#pragma once

// Predicates that classify instructions and types.

#include <cstddef>
#include <string>
#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// The number of words in a module's header, which comes before the first instruction.
constexpr std::size_t header_words = 5;

/// The name of the extended instruction set that holds printf.
constexpr std::string_view debug_printf_set = "NonSemantic.DebugPrintf";

/// Returns whether the instruction's opcode is in the inclusive range from `first` to `last`.
inline bool opcode_in_range(const Instruction& it, spv::Op first, spv::Op last) {
    return it.op >= first && it.op <= last;
}

inline bool is_access_chain(const Instruction& it) {
    return it.op == spv::Op::OpAccessChain || it.op == spv::Op::OpInBoundsAccessChain;
}

inline bool is_atomic(const Instruction& it) {
    using enum spv::Op;
    return opcode_in_range(it, OpAtomicLoad, OpAtomicXor) ||
           opcode_in_range(it, OpAtomicFMinEXT, OpAtomicFMaxEXT) || it.op == OpAtomicFAddEXT;
}

inline bool is_array(const Instruction& type) {
    return type.op == spv::Op::OpTypeArray || type.op == spv::Op::OpTypeRuntimeArray;
}

/// Returns the type that a variable points to, with any levels of array stripped off.
inline const Instruction& element_type_of(const Module& module, Id variable) {
    const Instruction* type = &module.pointee(variable);
    while (is_array(*type)) type = &module[(*type)[0]];
    return *type;
}

/// Returns whether a type is an opaque handle: an image, a sampler or a sampled image.
inline bool is_handle(const Instruction& type) {
    using enum spv::Op;
    return type.op == OpTypeImage || type.op == OpTypeSampler || type.op == OpTypeSampledImage;
}

/// Returns whether a type is a typed buffer device address (a PhysicalStorageBuffer pointer).
inline bool is_device_address(const Instruction& type) {
    return type.op == spv::Op::OpTypePointer &&
           type[0] == word(spv::StorageClass::PhysicalStorageBuffer);
}

/// Returns whether an instruction is non-semantic debug information. A printf does not count.
inline bool is_debug_information(const Module& module, const Instruction& instruction) {
    using enum spv::Op;
    if (instruction.op != OpExtInst && instruction.op != OpExtInstWithForwardRefsKHR) return false;
    const std::string set = module[instruction[0]].string(0);
    return set.starts_with("NonSemantic.") && set != debug_printf_set;
}

}  // namespace pumice::spirv
