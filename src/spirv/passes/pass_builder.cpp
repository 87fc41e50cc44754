#include "spirv/passes/pass_builder.hpp"

#include <utility>

#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {

using enum spv::Op;
using spv::StorageClass;

Id PassBuilder::number(std::uint64_t value) const {
    return module().uint_constant(static_cast<std::uint32_t>(value));
}

Id PassBuilder::component(Id vector, std::uint32_t index) {
    return emit(OpCompositeExtract, module().type_of(vector)[0], {vector, index});
}

Id PassBuilder::vector(const Words& components) {
    const auto count = static_cast<std::uint32_t>(components.size());
    return emit(OpCompositeConstruct, module().vector_type(module()[components[0]].type, count),
                components);
}

Words PassBuilder::to_words(Id scalar) {
    const Instruction& type = module().type_of(scalar);
    const Id word = module().uint_type();
    if (type.op == OpTypeBool) return {select(scalar, number(1), number(0))};
    if (type.op == OpTypePointer || type[0] == 64) {
        const Id pair = emit(OpBitcast, module().vector_type(word, 2), {scalar});
        return {component(pair, 0), component(pair, 1)};
    }
    if (type[0] < 32 && type.op == OpTypeFloat) {
        scalar = emit(OpFConvert, module().float_type(), {scalar});
    } else if (type[0] < 32) {
        scalar = emit(type[1] != 0 ? OpSConvert : OpUConvert, word, {scalar});
    }
    return {bitcast(word, scalar)};
}

Id PassBuilder::word_at(Id buffer, Id index) {
    return emit(OpAccessChain,
                module().pointer_type(StorageClass::StorageBuffer, module().uint_type()),
                {buffer, number(0), index});
}

Id PassBuilder::atomic(spv::Op op, Id pointer, const Words& values) {
    Words operands{pointer, widest_scope(module())};
    operands.insert(operands.end(), op == OpAtomicCompareExchange ? 2 : 1, number(0));  // Relaxed.
    operands.insert(operands.end(), values.begin(), values.end());
    return emit(op, module().uint_type(), operands);
}

Words PassBuilder::begin_function(Id function, Id result_type, const Words& parameter_types) {
    Words signature{result_type};
    signature.insert(signature.end(), parameter_types.begin(), parameter_types.end());
    module().append(
        module().code,
        {OpFunction, result_type, function, {0, module().type(OpTypeFunction, signature)}});
    Words parameters;
    for (const Id type : parameter_types) parameters.push_back(emit(OpFunctionParameter, type));
    label(module().new_id());
    return parameters;
}

Id PassBuilder::begin_entry_point() {
    const Id function = module().new_id();
    for (Instruction& mode : module().execution_modes) mode.operands[0] = function;
    begin_function(function, module().type(OpTypeVoid), {});
    return std::exchange(module().entry_points.front().operands[1], function);
}

void PassBuilder::end_function() {
    emit(OpReturn);
    emit(OpFunctionEnd);
}

void PassBuilder::return_if(Id condition, const std::function<void()>& write_block) {
    const Id block = module().new_id();
    const Id after = module().new_id();
    emit(OpSelectionMerge, 0, {after, word(spv::SelectionControlMask::DontFlatten)});
    emit(OpBranchConditional, 0, {condition, block, after});
    label(block);
    if (write_block) write_block();
    if (module().code.back().op != OpReturnValue) emit(OpReturn);
    label(after);
}

}  // namespace pumice::spirv
