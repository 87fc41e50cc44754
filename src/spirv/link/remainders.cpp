#include "spirv/link/remainders.hpp"

#include <bit>
#include <cstdint>
#include <utility>

#include "spirv/link/folding.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// A RemainderWriter replaces one remainder with instructions that it inserts before it. They are
/// OpSpecConstantOps if the remainder is one.
class RemainderWriter {
public:
    RemainderWriter(Module& module, Position remainder)
        : module_(&module), at_(remainder), in_constant_(remainder->op == OpSpecConstantOp) {}

    void run(bool sign_of_divisor) {
        const Instruction* type = &(*module_)[at_->type];
        if (type->op == OpTypeVector) type = &(*module_)[(*type)[0]];
        if (type->op != OpTypeInt) return;
        const std::uint32_t sign_bit = (*type)[0] - 1;
        const Id dividend = (*at_)[in_constant_ ? 1 : 0];
        const Id divisor = at_->operands.back();

        if (sign_of_divisor && (*module_)[divisor].op == OpConstant) {
            const std::uint64_t bits = module_->literal(divisor).value_or(0);
            if (std::has_single_bit(bits) && bits >> sign_bit == 0)
                return finish(OpBitwiseAnd, {dividend, constant(bits - 1)});
        }
        const Id multiple = emit(OpIMul, {divisor, emit(OpSDiv, {dividend, divisor})});
        if (!sign_of_divisor) return finish(OpISub, {dividend, multiple});

        // Add the divisor if the remainder is not zero and has the other sign.
        const Id rest = emit(OpISub, {dividend, multiple});
        const Id nonzero = emit(OpBitwiseOr, {rest, emit(OpSNegate, {rest})});
        const Id both = emit(OpBitwiseAnd, {nonzero, emit(OpBitwiseXor, {rest, divisor})});
        const Id mask = emit(OpShiftRightArithmetic, {both, constant(sign_bit)});
        finish(OpIAdd, {rest, emit(OpBitwiseAnd, {divisor, mask})});
    }

private:
    Instruction instruction(spv::Op op, Id result, Words operands) const {
        if (in_constant_) operands.insert(operands.begin(), word(op));
        return {in_constant_ ? OpSpecConstantOp : op, at_->type, result, std::move(operands)};
    }

    Id emit(spv::Op op, Words operands) {
        Section& section = in_constant_ ? module_->globals : module_->code;
        return module_
            ->insert(section, at_, instruction(op, module_->new_id(), std::move(operands)))
            ->result;
    }

    void finish(spv::Op op, Words operands) {
        *at_ = instruction(op, at_->result, std::move(operands));
    }

    Id constant(std::uint64_t bits) {
        return insert_constant(*module_, in_constant_ ? at_ : module_->globals.end(), at_->type,
                               bits);
    }

    Module* module_;
    Position at_;
    bool in_constant_;
};

}  // namespace

void define_signed_remainders(Module& module) {
    for (Section* section : {&module.globals, &module.code}) {
        for (auto it = section->begin(); it != section->end(); ++it) {
            const spv::Op op = it->op == OpSpecConstantOp ? static_cast<spv::Op>((*it)[0]) : it->op;
            if (op == OpSRem || op == OpSMod) RemainderWriter(module, it).run(op == OpSMod);
        }
    }
}

}  // namespace pumice::spirv
