#include "spirv/passes/arithmetic.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <cstdint>

#include "spirv/ir/builder.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/link/folding.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// Returns which function of GLSL.std.450 an instruction calls, or GLSLstd450Bad if it calls none.
std::uint32_t standard_function(const Module& module, const Instruction& it) {
    if (it.op == OpExtInst && module[it[0]].string(0) == "GLSL.std.450") return it[1];
    return GLSLstd450Bad;
}

/// Returns the width of an integer or of a vector of integers, or 0 for any other type.
std::uint32_t integer_width(const Module& module, const Instruction& type) {
    if (type.op == OpTypeVector) return integer_width(module, module[type[0]]);
    return type.op == OpTypeInt ? type[0] : 0;
}

bool is_float_arithmetic(const Module& module, const Instruction& it) {
    const std::uint32_t function = standard_function(module, it);
    return it.op == OpFNegate || it.op == OpFAdd || it.op == OpFSub || it.op == OpFMul ||
           it.op == OpFDiv || opcode_in_range(it, OpFRem, OpDot) || function == GLSLstd450Fma ||
           function == GLSLstd450FMix;
}

}  // namespace

void wrap_shift_counts(Module& module) {
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (!opcode_in_range(*it, OpShiftRightLogical, OpShiftLeftLogical)) continue;
        const Instruction& count = module[(*it)[1]];
        const std::uint32_t width = integer_width(module, module[it->type]);
        if (width == 0 || (count.op == OpConstant && count[0] < width)) continue;
        const Id mask = insert_constant(module, module.globals.end(), count.type, width - 1);
        const Instruction wrapped{OpBitwiseAnd, count.type, module.new_id(), {count.result, mask}};
        it->operands[1] = module.insert(module.code, it, wrapped)->result;
    }
}

void define_nans_and_ties(Module& module) {
    for (Instruction& it : module.code) {
        const std::uint32_t function = standard_function(module, it);
        if (function == GLSLstd450FMin) it.operands[1] = GLSLstd450NMin;
        if (function == GLSLstd450FMax) it.operands[1] = GLSLstd450NMax;
        if (function == GLSLstd450FClamp) it.operands[1] = GLSLstd450NClamp;
        if (function == GLSLstd450Round) it.operands[1] = GLSLstd450RoundEven;
    }
}

void make_inequality_unordered(Module& module) {
    for (Instruction& it : module.code) {
        if (it.op == OpFOrdNotEqual) it.op = OpFUnordNotEqual;
    }
}

void widen_by_operand_sign(Module& module) {
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op != OpSConvert && it->op != OpUConvert) continue;
        const Instruction &from = module.type_of((*it)[0]), &to = module[it->type];
        const std::uint32_t width = integer_width(module, to);
        if (width <= integer_width(module, from)) continue;
        const bool is_vector = from.op == OpTypeVector;
        if ((is_vector ? module[from[0]] : from)[1] != 0) {
            it->op = OpSConvert;
        } else if (it->op == OpSConvert) {
            // The result of OpUConvert must have an unsigned type.
            const Id type =
                module.vector_type(module.type(OpTypeInt, {width, 0}), is_vector ? to[1] : 1);
            Builder code(module, it);
            Module::replace(*it, code.bitcast(it->type, code.emit(OpUConvert, type, it->operands)));
        }
    }
}

void forbid_contraction(Module& module) {
    constexpr spv::Decoration no_contraction = spv::Decoration::NoContraction;
    for (const Instruction& it : module.code) {
        if (is_float_arithmetic(module, it) && !module.decoration(it.result, no_contraction))
            module.decorate(it.result, no_contraction);
    }
}

}  // namespace pumice::spirv
