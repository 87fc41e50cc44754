#include "spirv/passes/glslang/stored_booleans.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "spirv/ir/builder.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// The most elements that are converted one by one.
constexpr std::uint64_t max_converted_length = 16384;

/// Returns whether a type is a boolean, or a vector of them.
bool is_boolean(const Module& module, const Instruction& type) {
    return (type.op == OpTypeVector ? module[type[0]] : type).op == OpTypeBool;
}

/// Returns whether one of two types of the same shape has a boolean where the other does not.
bool differ_in_booleans(const Module& module, Id first, Id second) {
    if (first == second) return false;
    const Instruction &a = module[first], &b = module[second];
    if (a.op == OpTypeArray && b.op == OpTypeArray) return differ_in_booleans(module, a[0], b[0]);
    if (a.op != OpTypeStruct || b.op != OpTypeStruct)
        return is_boolean(module, a) != is_boolean(module, b);
    return !std::ranges::equal(a.operands, b.operands,
                               [&](Id x, Id y) { return !differ_in_booleans(module, x, y); });
}

std::size_t count_of_parts(const Module& module, const Instruction& type, std::string_view shader) {
    if (type.op == OpTypeStruct) return type.operands.size();
    const Instruction& length = module[type[1]];
    if (length.op == OpConstant && length[0] <= max_converted_length) return length[0];
    throw CompileError(text::cat(shader,
                                 ": error: an array of booleans in a block cannot be read as a "
                                 "whole if its length is a specialization constant, or more than ",
                                 max_converted_length, ". Copy its elements in a loop."));
}

/// Converts a value to another type of the same shape.
Id convert(Builder& code, Id value, Id target, std::string_view shader) {
    Module& module = code.module();
    const Instruction &from = module.type_of(value), &to = module[target];
    if (from.result == target) return value;
    if (!differ_in_booleans(module, from.result, target))
        return code.emit(OpCopyLogical, target, {value});
    if (is_boolean(module, to))
        return code.emit(OpINotEqual, target,
                         {value, module.constant(OpConstantNull, from.result)});
    if (is_boolean(module, from)) {
        const Id one = module.splat(module.uint_constant(1), to.op == OpTypeVector ? to[1] : 1);
        return code.emit(OpSelect, target, {value, one, module.constant(OpConstantNull, target)});
    }
    Words parts(count_of_parts(module, to, shader));
    for (std::uint32_t index = 0; index < parts.size(); ++index) {
        const std::size_t operand = to.op == OpTypeStruct ? index : 0;
        const Id part = code.emit(OpCompositeExtract, from[operand], {value, index});
        parts[index] = convert(code, part, to[operand], shader);
    }
    return code.emit(OpCompositeConstruct, target, parts);
}

}  // namespace

void convert_stored_booleans(Module& module, std::string_view shader) {
    for (auto position = module.code.begin(); position != module.code.end(); ++position) {
        Instruction& it = *position;
        Builder code(module, position);
        if (it.op == OpCopyLogical && differ_in_booleans(module, module[it[0]].type, it.type)) {
            Module::replace(it, convert(code, it[0], it.type, shader));
            continue;
        }
        const bool is_equal = it.op == OpIEqual || it.op == OpLogicalEqual;
        if ((is_equal || it.op == OpINotEqual || it.op == OpLogicalNotEqual) &&
            differ_in_booleans(module, module[it[0]].type, module[it[1]].type)) {
            for (Id& operand : it.operands) operand = convert(code, operand, it.type, shader);
            it.op = is_equal ? OpLogicalEqual : OpLogicalNotEqual;
        }
    }
}

}  // namespace pumice::spirv
