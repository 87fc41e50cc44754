// SPIRV-Tools' optimizer cannot do this job: as of 2026.2 it leaves shifts, bitwise operations,
// comparisons and selections of 8-, 16- and 64-bit integers unfolded, and it folds some vector
// selections and shuffles to zero (see tests/spirv/link/folding.cpp).

#include "spirv/link/folding.hpp"

#include <algorithm>
#include <optional>

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// The bits and width of a scalar. The opcode decides whether it is read as unsigned or signed.
struct Number {
    std::uint64_t bits = 0;
    std::uint32_t width = 32;

    std::uint64_t u() const { return width >= 64 ? bits : bits & ((1ULL << width) - 1); }
    std::int64_t s() const { return sign_extended(bits, width); }
};

/// The components of a scalar or a vector. It is empty if the value is not a known constant.
using Numbers = std::vector<Number>;

Numbers numbers_of(const Module& module, Id id) {
    const Instruction& it = module[id];
    const Instruction& type = module[it.type];
    if (type.op == OpTypeVector) {
        if (it.op == OpConstantNull) return Numbers(type[1]);
        if (it.op != OpConstantComposite && it.op != OpConstantCompositeReplicateEXT) return {};
        Numbers numbers;
        for (std::size_t index = 0; index < type[1]; ++index) {
            const Numbers part = numbers_of(module, it[it.op == OpConstantComposite ? index : 0]);
            if (part.size() != 1) return {};
            numbers.push_back(part[0]);
        }
        return numbers;
    }
    const auto bits = module.literal(id);
    if (!bits || type.op < OpTypeBool || type.op > OpTypeFloat) return {};
    return {{*bits, type.op == OpTypeBool ? 32 : type[0]}};
}

/// Evaluates a division or a remainder. Dividing by zero gives 0 rather than an error, since it may
/// be in the operand of a selection that is not chosen.
std::uint64_t divide(spv::Op op, Number a, Number b) {
    if (b.u() == 0) return 0;
    if (op == OpUDiv) return a.u() / b.u();
    if (op == OpUMod) return a.u() % b.u();
    if (b.s() == -1) return op == OpSDiv ? 0 - a.bits : 0;
    if (op == OpSDiv) return static_cast<std::uint64_t>(a.s() / b.s());
    const std::int64_t rest = a.s() % b.s();
    const bool takes_other_sign = op == OpSMod && rest != 0 && (rest < 0) != (b.s() < 0);
    return static_cast<std::uint64_t>(takes_other_sign ? rest + b.s() : rest);
}

/// Evaluates one component of an operation, or returns nothing for an opcode that is not folded.
std::optional<std::uint64_t> evaluate(spv::Op op, Number a, Number b, Number c) {
    // clang-format off
    switch (op) {
        case OpSConvert: return a.s();
        case OpUConvert: return a.u();
        case OpSNegate: return 0 - a.bits;
        case OpNot: return ~a.bits;
        case OpIAdd: return a.bits + b.bits;
        case OpISub: return a.bits - b.bits;
        case OpIMul: return a.bits * b.bits;
        case OpUDiv: case OpSDiv: case OpUMod: case OpSRem: case OpSMod: return divide(op, a, b);
        case OpShiftRightLogical: return a.u() >> (b.u() % 64);
        case OpShiftRightArithmetic: return a.s() >> (b.u() % 64);
        case OpShiftLeftLogical: return a.bits << (b.u() % 64);
        case OpBitwiseOr: case OpLogicalOr: return a.bits | b.bits;
        case OpBitwiseAnd: case OpLogicalAnd: return a.bits & b.bits;
        case OpBitwiseXor: return a.bits ^ b.bits;
        case OpLogicalNot: return a.bits == 0;
        case OpSelect: return a.bits != 0 ? b.bits : c.bits;
        case OpIEqual: case OpLogicalEqual: return a.u() == b.u();
        case OpINotEqual: case OpLogicalNotEqual: return a.u() != b.u();
        case OpULessThan: return a.u() < b.u();
        case OpSLessThan: return a.s() < b.s();
        case OpUGreaterThan: return a.u() > b.u();
        case OpSGreaterThan: return a.s() > b.s();
        case OpULessThanEqual: return a.u() <= b.u();
        case OpSLessThanEqual: return a.s() <= b.s();
        case OpUGreaterThanEqual: return a.u() >= b.u();
        case OpSGreaterThanEqual: return a.s() >= b.s();
        default: return {};
    }
    // clang-format on
}

Numbers extract(const Module& module, const Instruction& it) {
    Id id = it[1];
    for (std::size_t at = 2; at < it.operands.size(); ++at) {
        const Instruction& composite = module[id];
        if (composite.op == OpConstantComposite && it[at] < composite.operands.size()) {
            id = composite[it[at]];
        } else if (composite.op == OpConstantCompositeReplicateEXT) {
            id = composite[0];
        } else {
            return {};
        }
    }
    return numbers_of(module, id);
}

Numbers shuffle(const Module& module, const Instruction& it) {
    Numbers all = numbers_of(module, it[1]);
    const Numbers second = numbers_of(module, it[2]);
    if (all.empty() || second.empty()) return {};
    all.insert(all.end(), second.begin(), second.end());
    Numbers result;
    for (const std::uint32_t index : std::span(it.operands).subspan(3)) {
        result.push_back(index < all.size() ? all[index] : Number{});
    }
    return result;
}

Numbers insert_component(const Module& module, const Instruction& it) {
    const Numbers component = numbers_of(module, it[1]);
    Numbers result = numbers_of(module, it[2]);
    if (component.size() != 1 || it.operands.size() != 4 || it[3] >= result.size()) return {};
    result[it[3]] = component[0];
    return result;
}

/// Evaluates an OpSpecConstantOp whose result has `count` components.
Numbers evaluate(const Module& module, const Instruction& it, std::size_t count) {
    const auto op = static_cast<spv::Op>(it[0]);
    if (op == OpCompositeExtract) return extract(module, it);
    if (op == OpVectorShuffle) return shuffle(module, it);
    if (op == OpCompositeInsert) return insert_component(module, it);
    if (!evaluate(op, {}, {}, {})) return {};

    std::vector<Numbers> operands(3, Numbers(1));
    for (std::size_t at = 1; at < it.operands.size(); ++at) {
        operands.at(at - 1) = numbers_of(module, it[at]);
        if (operands[at - 1].empty()) return {};
    }
    Numbers result;
    for (std::size_t index = 0; index < count; ++index) {
        const auto operand = [&](std::size_t at) {
            return operands[at][index % operands[at].size()];
        };
        result.push_back({evaluate(op, operand(0), operand(1), operand(2)).value_or(0)});
    }
    return result;
}

bool is_plain(const Instruction& it) {
    return it.op != OpSpecConstantOp && it.op != OpSpecConstantComposite &&
           it.op != OpSpecConstantCompositeReplicateEXT;
}

}  // namespace

std::int64_t sign_extended(std::uint64_t bits, std::uint32_t width) {
    const std::uint32_t spare = 64 - std::clamp(width, 1U, 64U);
    return static_cast<std::int64_t>(bits << spare) >> spare;
}

Instruction scalar_constant(const Instruction& type, Id result, std::uint64_t bits) {
    if (type.op == OpTypeBool) {
        return {bits != 0 ? OpConstantTrue : OpConstantFalse, type.result, result};
    }
    const Number number{bits, type[0]};
    const bool is_signed = type.op == OpTypeInt && type[1] != 0;
    bits = is_signed ? static_cast<std::uint64_t>(number.s()) : number.u();
    Words words{static_cast<std::uint32_t>(bits)};
    if (number.width > 32) words.push_back(static_cast<std::uint32_t>(bits >> 32U));
    return {OpConstant, type.result, result, words};
}

Id insert_constant(Module& module, Position before, Id type, std::uint64_t bits) {
    const Instruction& definition = module[type];
    Instruction constant{OpConstantComposite, type, module.new_id()};
    if (definition.op == OpTypeVector) {
        constant.operands.assign(definition[1],
                                 insert_constant(module, before, definition[0], bits));
    } else {
        constant = scalar_constant(definition, constant.result, bits);
    }
    return module.insert(module.globals, before, constant)->result;
}

void fold(Module& module, Position global) {
    Instruction& it = *global;
    if (is_plain(it)) return;
    if (it.op != OpSpecConstantOp) {
        if (std::ranges::all_of(it.operands, [&](Id part) { return is_plain(module[part]); })) {
            it.op = it.op == OpSpecConstantComposite ? OpConstantComposite
                                                     : OpConstantCompositeReplicateEXT;
        }
        return;
    }
    const Instruction& type = module[it.type];
    const bool is_vector = type.op == OpTypeVector;
    if (!is_vector && (type.op < OpTypeBool || type.op > OpTypeFloat)) return;
    const std::size_t count = is_vector ? type[1] : 1;
    const Numbers numbers = evaluate(module, it, count);
    if (numbers.size() != count) return;
    if (!is_vector) {
        it = scalar_constant(type, it.result, numbers[0].bits);
        return;
    }
    it = {OpConstantComposite, it.type, it.result};
    for (const Number& number : numbers) {
        const Id part = module.new_id();
        module.insert(module.globals, global, scalar_constant(module[type[0]], part, number.bits));
        it.id_operands.push_back(static_cast<std::uint16_t>(it.operands.size()));
        it.operands.push_back(part);
    }
}

}  // namespace pumice::spirv
