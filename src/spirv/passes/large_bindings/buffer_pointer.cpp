#include "spirv/passes/large_bindings/buffer_pointer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "spirv/ir/instructions.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;

Pointee member_of(const Module& module, Pointee pointee, std::uint32_t member) {
    const Id structure = std::exchange(pointee.type, module[pointee.type][member]);
    const auto has = [&](Decoration which) {
        return module.decoration(structure, member, which).has_value();
    };
    pointee.matrix_stride =
        module.decoration(structure, member, Decoration::MatrixStride).value_or(0);
    pointee.is_row_major = has(Decoration::RowMajor);
    pointee.is_coherent |= has(Decoration::Coherent);
    pointee.is_volatile |= has(Decoration::Volatile);
    return pointee;
}

/// Returns an element of an array, a column of a matrix, or a component of a vector.
Pointee element_of(const Module& module, Pointee pointee) {
    const Instruction& type = module[pointee.type];
    pointee.type = type[0];
    pointee.strided_in = type.op == OpTypeMatrix && pointee.is_row_major ? type.result : 0;
    return pointee;
}

/// Returns the bytes from one result of `element_of` to the next.
std::uint32_t stride_of(const Module& module, const Pointee& pointee) {
    const Instruction& type = module[pointee.type];
    if (is_array(type)) return module.decoration(type.result, Decoration::ArrayStride).value_or(0);
    const bool is_matrix = type.op == OpTypeMatrix;
    if (is_matrix ? !pointee.is_row_major : pointee.strided_in != 0) return pointee.matrix_stride;
    return module[is_matrix ? module[type[0]][0] : type[0]][0] / 8;
}

}  // namespace

Footprint footprint_of(const Module& module, const Pointee& pointee) {
    const Instruction& type = module[pointee.type];
    switch (type.op) {
        case OpTypeInt:
        case OpTypeFloat:
            return {type[0] / 8, type[0] / 8};
        case OpTypePointer:
        case OpTypeUntypedPointerKHR:
            return {8, 8};
        case OpTypeStruct: {
            Footprint whole;
            for (std::uint32_t member = 0; member < type.operands.size(); ++member) {
                const Footprint part = footprint_of(module, member_of(module, pointee, member));
                const auto offset = module.decoration(type.result, member, Decoration::Offset);
                whole.extent = std::max(whole.extent, checked_add(offset.value_or(0), part.extent));
                whole.scalar_size = std::max(whole.scalar_size, part.scalar_size);
            }
            return whole;
        }
        case OpTypeVector:
        case OpTypeMatrix:
        case OpTypeArray:
        case OpTypeVectorIdEXT: {
            const bool is_literal = type.op == OpTypeVector || type.op == OpTypeMatrix;
            const std::uint64_t count = is_literal ? type[1] : module.literal(type[1]).value_or(1);
            const Footprint last = footprint_of(module, element_of(module, pointee));
            const std::uint64_t before = checked_multiply(count - 1, stride_of(module, pointee));
            return {checked_add(before, last.extent), last.scalar_size};
        }
        default:
            return {};
    }
}

void BufferPointer::step(WideBuilder& code, Id index) {
    const Module& module = code.module();
    if (is_descriptor_array) return enter_descriptor(code, index);
    const Instruction& type = module[pointee.type];
    if (type.op == OpTypeStruct)
        return enter_member(code, static_cast<std::uint32_t>(module.literal(index).value_or(0)));

    const std::uint32_t stride = stride_of(module, pointee);
    const Wide count = code.widen(index);
    if (type.op == OpTypeRuntimeArray && count.high != code.number(0)) {
        // The offset must not wrap around, as it would for a negative index or a huge one.
        const std::uint32_t most = (1U << 30U) / std::max(stride, 1U);
        is_valid =
            code.both(is_valid, code.compare(OpULessThanEqual, count.high, code.number(most)));
    }
    move_by(code, count, stride);
    pointee = element_of(module, pointee);
}

void BufferPointer::advance(WideBuilder& code, Id count, std::uint32_t stride) {
    Module& module = code.module();
    const Id with_sign = module.type(OpTypeInt, {module.type_of(count)[0], 1});
    move_by(code, code.widen(code.bitcast(with_sign, count)), stride);
}

void BufferPointer::enter_member(WideBuilder& code, std::uint32_t member) {
    const std::uint32_t start =
        code.module().decoration(pointee.type, member, Decoration::Offset).value_or(0);
    offset = code.add(offset, code.wide(start));
    alignment = std::gcd(alignment, start);
    pointee = member_of(code.module(), pointee, member);
}

void BufferPointer::enter_descriptor(WideBuilder& code, Id index) {
    const Instruction& array = code.module()[pointee.type];
    const Wide chosen = code.widen(index);
    is_valid = code.is_less(chosen, code.wide(code.module().literal(array[1]).value_or(0)));
    element = code.select(is_valid, chosen.low, code.number(0));
    row = code.calculate(OpIAdd, row, element);
    pointee.type = array[0];
    is_descriptor_array = false;
}

void BufferPointer::move_by(WideBuilder& code, const Wide& count, std::uint32_t stride) {
    offset = code.add(offset, code.multiply(count, stride));
    alignment = std::gcd(alignment, stride);
}

}  // namespace pumice::spirv
